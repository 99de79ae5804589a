#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "tools/ipusim/cli.h"
#include "tools/ipusim/manual/manual.h"

/* Shell commands that list the built-in targets. */
#define LIST_TARGETS "ipusim targets 2>/dev/null | awk 'NR > 1 && NF { print $1 }'"

/* A value such as "fast|reference" lists its choices; one such as "FILE" does not. */
static bool has_choices(const struct cli_option *option) {
    return option->value && islower((unsigned char)option->value[0]);
}

static void print_choices(const struct cli_option *option) {
    for (const char *letter = option->value; *letter; letter++)
        putchar(*letter == '|' ? ' ' : *letter);
}

static void print_bash_command(const struct cli_command *command) {
    const struct cli_option *option;
    printf("    %s)\n        options='--help", command->name);
    for (size_t index = 0; (option = cli_option_at(command, index)); index++)
        printf(" %s", option->name);
    puts("'");
    for (size_t index = 0; (option = cli_option_at(command, index)); index++) {
        if (!has_choices(option))
            continue;
        printf("        [[ $previous != %s ]] || words='", option->name);
        print_choices(option);
        puts("'");
    }
    puts("        ;;");
}

void manual_print_bash_completion(void) {
    const struct cli_command *const *command;
    fputs("_ipusim() {\n"
          "    local current=$2 previous=$3 options= words= commands='",
          stdout);
    for (command = cli_commands; *command; command++)
        printf("%s ", (*command)->name);
    puts("'\n    case ${COMP_WORDS[1]} in");
    for (command = cli_commands; *command; command++)
        print_bash_command(*command);
    puts("    esac\n"
         "    if ((COMP_CWORD == 1)); then\n"
         "        words=\"$commands --help --version\"\n"
         "    elif [[ $current == -* ]]; then\n"
         "        words=$options\n"
         "    elif [[ $previous == help ]]; then\n"
         "        words=$commands\n"
         "    elif [[ $previous == --target || $previous == targets ]]; then\n"
         "        words=$(" LIST_TARGETS ")\n"
         "    fi\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
         "}\n"
         "complete -o default -F _ipusim ipusim");
}

/* Inside single quotes, with a backslash before each of `special`. */
static void print_zsh_text(const char *text, const char *special) {
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
    }
}

static void print_zsh_option(const struct cli_option *option) {
    const char *joiner = option->name[1] == '-' ? "=" : "+";
    printf("        '%s%s%s[", option->repeats ? "*" : "", option->name,
           option->value ? joiner : "");
    print_zsh_text(option->help, "\\[]:");
    putchar(']');
    if (option->value) {
        putchar(':');
        print_zsh_text(option->value, "\\:");
        if (has_choices(option)) {
            fputs(":(", stdout);
            print_choices(option);
            putchar(')');
        } else {
            fputs(strcmp(option->name, "--target") == 0 ? ":_ipusim_targets" : ":_files", stdout);
        }
    }
    puts("' \\");
}

void manual_print_zsh_completion(void) {
    const struct cli_command *const *command;
    puts("#compdef ipusim\n"
         "_ipusim_targets() {\n"
         "    compadd \"$@\" -- $(" LIST_TARGETS ") || _files\n"
         "}\n"
         "local -a subcommands=(");
    for (command = cli_commands; *command; command++) {
        printf("    '%s:", (*command)->name);
        print_zsh_text((*command)->summary, "\\");
        puts("'");
    }
    puts(")\n"
         "if ((CURRENT == 2)); then\n"
         "    _describe command subcommands\n"
         "    return\n"
         "fi\n"
         "shift words\n"
         "((CURRENT--))\n"
         "case $words[1] in");
    for (command = cli_commands; *command; command++) {
        printf("%s)\n    _arguments \\\n", (*command)->name);
        const struct cli_option *option;
        for (size_t index = 0; (option = cli_option_at(*command, index)); index++)
            print_zsh_option(option);
        puts("        '--help[show this help]' '*:file:_files'\n    ;;");
    }
    puts("esac");
}
