/* A loop whose count is an rptsize_t can always become an rpt. */
#include <ipudef.h>
