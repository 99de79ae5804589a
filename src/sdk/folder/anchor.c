/* A linker drops a library that nothing before it needs, and some programs name theirs before their
 * sources. So -lNAME also brings in a small object that refers to a symbol of that library. */
#ifdef DEFINE_ANCHOR
const char ANCHOR = 0;
#else
extern const char ANCHOR;
__attribute__((used)) static const char *const reference = &ANCHOR;
#endif
