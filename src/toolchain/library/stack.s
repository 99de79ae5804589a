# Compiled prologues branch here when a frame does not fit. The fault report knows the symbol.
routine _stackoverflow
	trap 0
	bri _stackoverflow
end_routine _stackoverflow

routine abort
	trap 0
	bri abort
end_routine abort

routine __cxa_pure_virtual
	bri abort
end_routine __cxa_pure_virtual
