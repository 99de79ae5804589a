# Compiled prologues branch here when a frame does not fit. The fault report knows the symbol.
routine _stackoverflow
	trap 0
	bri _stackoverflow
end_routine _stackoverflow

routine abort
alias __cxa_pure_virtual
	trap 0
	bri abort
end_routine abort
