/* The man page and the shells' completions, printed from the commands' own descriptions. */
#pragma once

void manual_print_man_page(void);
void manual_print_bash_completion(void);
void manual_print_zsh_completion(void);
