#include "cli/completion.h"

#include "cli/help.h"

/* The words of a value such as "csv|json", or NULL if it is free. */
static const char *choices(Arena *a, const Option *o) {
    return o->value && strchr(o->value, '|') ? str_replace(a, o->value, "|", " ") : NULL;
}

static void bash_command(Buf *out, const Command *command) {
    OptionList options = command_options(out->arena, command);
    buf_fmt(out, "    %s:*) words='", command->name);
    EACH (o, options) buf_fmt(out, "%s--%s", o == options.items ? "" : " ", o->name);
    buf_str(out, "' ;;\n");
}

static void bash_choices(Buf *out, const Command *command) {
    OptionList options = command_options(out->arena, command);
    EACH (o, options) {
        const char *words = choices(out->arena, o);
        if (words) buf_fmt(out, "    %s:--%s) words='%s' ;;\n", command->name, o->name, words);
    }
}

const char *completion_bash(Arena *a) {
    CommandList commands = listed_commands(a);
    Buf out = {.arena = a};
    buf_str(&out, "_tarn() {\n"
                  "    local at=1 words= word=${COMP_WORDS[COMP_CWORD]}\n"
                  "    while [[ ${COMP_WORDS[at]} == -C ]]; do ((at += 2)); done\n"
                  "    ((at == COMP_CWORD)) && words='-C --help --version");
    EACH (c, commands) buf_fmt(&out, " %s", (*c)->name);
    buf_str(&out, "'\n    case ${COMP_WORDS[at]}:${COMP_WORDS[COMP_CWORD - 1]} in\n");
    EACH (c, commands) bash_choices(&out, *c);
    buf_str(&out, "    esac\n"
                  "    [[ $word == -* ]] && case ${COMP_WORDS[at]}: in\n");
    EACH (c, commands) bash_command(&out, *c);
    buf_str(&out, "    esac\n"
                  "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
                  "}\n"
                  "complete -o default -F _tarn tarn\n");
    return buf_text(&out);
}

/* For a description in single quotes, where _arguments reads brackets and colons. */
static const char *zsh_text(Arena *a, const char *text) {
    Buf out = {.arena = a};
    for (; *text; text++) {
        if (*text == '\'') buf_str(&out, "'\\'");
        if (strchr("[]:\\", *text)) buf_char(&out, '\\');
        buf_char(&out, *text);
    }
    return buf_text(&out);
}

static void zsh_option(Buf *out, const char *flag, const Option *o) {
    Arena *a = out->arena;
    const char *words = choices(a, o);
    buf_fmt(out, " \\\n        '*%s[%s]", flag, zsh_text(a, o->help));
    if (o->value)
        buf_fmt(out, ":%s:%s", zsh_text(a, o->value), words ? str_fmt(a, "(%s)", words) : "_files");
    buf_char(out, '\'');
}

const char *completion_zsh(Arena *a) {
    CommandList commands = listed_commands(a);
    Buf out = {.arena = a};
    buf_str(&out, "#compdef tarn\n"
                  "local context state state_descr line\n"
                  "local -A opt_args\n"
                  "local -a names=(\n");
    EACH (c, commands) buf_fmt(&out, "    '%s:%s'\n", (*c)->name, zsh_text(a, (*c)->summary));
    buf_str(&out,
            ")\n"
            "_arguments '*-C[work in this folder]:DIR:_files -/' '(-)--help' '(-)--version' \\\n"
            "    '1:command:{_describe command names}' '*::argument:->arguments' && return\n"
            "[[ $state == arguments ]] && case $words[1] in\n");
    EACH (c, commands) {
        OptionList options = command_options(a, *c);
        buf_fmt(&out, "    %s) _arguments '*:file:_files'", (*c)->name);
        EACH (o, options) {
            zsh_option(&out, str_fmt(a, "--%s", o->name), o);
            if (o->letter) zsh_option(&out, str_fmt(a, "-%c", o->letter), o);
        }
        buf_str(&out, " ;;\n");
    }
    buf_str(&out, "esac\n");
    return buf_text(&out);
}

/* One word to offer, and the tip that PowerShell shows for it. */
static void powershell_word(Buf *out, const char *word, const char *tip) {
    buf_fmt(out, "            '%s' = '%s'\n", word, str_replace(out->arena, tip, "'", "''"));
}

static void powershell_command(Buf *out, const Command *command) {
    Arena *a = out->arena;
    OptionList options = command_options(a, command);
    buf_fmt(out, "        '%s' = [ordered]@{\n", command->name);
    EACH (o, options) powershell_word(out, str_fmt(a, "--%s", o->name), o->help);
    buf_str(out, "        }\n");
    EACH (o, options) {
        if (!choices(a, o)) continue;
        StrList words = str_split(a, choices(a, o), ' ');
        buf_fmt(out, "        '%s --%s' = [ordered]@{\n", command->name, o->name);
        EACH (word, words) powershell_word(out, *word, o->help);
        buf_str(out, "        }\n");
    }
}

/* Where the script offers nothing, PowerShell offers files. */
const char *completion_powershell(Arena *a) {
    CommandList commands = listed_commands(a);
    Buf out = {.arena = a};
    buf_str(&out, "Register-ArgumentCompleter -Native -CommandName tarn, tarn.exe -ScriptBlock {\n"
                  "    param($word, $line, $cursor)\n"
                  "    $offers = @{\n"
                  "        '' = [ordered]@{\n");
    powershell_word(&out, "-C", "work in this folder");
    powershell_word(&out, "--help", "list the commands");
    powershell_word(&out, "--version", "print the version");
    EACH (c, commands) powershell_word(&out, (*c)->name, (*c)->summary);
    buf_str(&out, "        }\n");
    EACH (c, commands) powershell_command(&out, *c);
    buf_str(
        &out,
        "    }\n"
        "    $before = @($line.CommandElements | Where-Object { $_.Extent.EndOffset -lt $cursor } |\n"
        "        ForEach-Object { $_.Extent.Text })\n"
        "    $at = 1\n"
        "    while ($at -lt $before.Count -and $before[$at] -ceq '-C') { $at += 2 }\n"
        "    if ($at -gt $before.Count) { return }\n"
        "    $key = if ($at -eq $before.Count) { '' }\n"
        "        elseif ($word.StartsWith('-')) { $before[$at] }\n"
        "        else { $before[$at] + ' ' + $before[-1] }\n"
        "    if (-not $offers.ContainsKey($key)) { return }\n"
        "    foreach ($offer in $offers[$key].GetEnumerator()) {\n"
        "        if ($offer.Key.StartsWith($word, [StringComparison]::Ordinal)) {\n"
        "            [Management.Automation.CompletionResult]::new(\n"
        "                $offer.Key, $offer.Key, 'ParameterValue', $offer.Value)\n"
        "        }\n"
        "    }\n"
        "}\n");
    return buf_text(&out);
}
