int defined_nowhere(void);
int unused(void) { return defined_nowhere(); }
