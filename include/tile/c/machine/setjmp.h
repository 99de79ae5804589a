/* $m7 to $m11, $a6 and $a7. */
#ifndef _MACHINE_SETJMP_H
#define _MACHINE_SETJMP_H

typedef int jmp_buf[7];

#endif
