#include "format/text/not_data.h"

#include "format/text/json_cut.h"
#include "format/text/json_tape.h"
#include "format/text/utf8.h"
#include "os/search.h"

#include <ctype.h>
#include <strings.h>

bool refuse_binary(Bytes start, Err *err) {
    enum { TESTED_BYTES = 64 };
    static const char *const kinds[][3] = {
        {"PK\3\4", "a ZIP archive or an Excel workbook", "End its name in .zip or .xlsx."},
        {"\xd0\xcf\x11\xe0", "an Excel workbook of the old kind", "Save it as .xlsx."},
        {"7z\xbc\xaf", "a 7z archive", "End its name in .7z."},
        {"Rar!\x1a\7", "a RAR archive"},
        {"\4\"M\x18", "compressed with LZ4"},
        {"\xff\6", "compressed with Snappy"},
        {"%PDF-", "a PDF document"},
        {"SQLite format 3", "an SQLite database",
         "Name it as sqlite:PATH, to \"tarn crawl\" or in a source's \"from\"."},
        {"Obj\1", "in Avro's format"},
        {"ORC", "in ORC's format"},
        {"ARROW1", "in Arrow's format"}};
    start.len = MIN(start.len, TESTED_BYTES);
    for (size_t i = 0; i < COUNT(kinds); i++) {
        if (!str_starts(start.data, kinds[i][0])) continue;
        if (!memchr(start.data, 0, start.len) && *start.data != '%' && *start.data != '\4')
            continue;
        err_set(err, ERR_INPUT, "the file is %s, and not text", kinds[i][1]);
        err_hint(err, "%s",
                 kinds[i][2] ? kinds[i][2] : "Unpack it, or save it as CSV, JSON or Parquet.");
        return false;
    }
    return true;
}

static Bytes trimmed(Bytes text) {
    while (text.len && isspace((unsigned char)*text.data)) text.data++, text.len--;
    while (text.len && isspace((unsigned char)text.data[text.len - 1])) text.len--;
    return text;
}

static bool starts_nocase(Bytes text, const char *start) {
    return text.len >= strlen(start) && !strncasecmp(text.data, start, strlen(start));
}

/* A header can be <DATE>,<OPEN>, and a first value <b>bold</b>. */
static bool is_markup(Bytes text, bool is_all) {
    static const char *const starts[] = {"<!doctype", "<html", "<?xml", "<!--", "<?php", "<br />"};
    for (size_t i = 0; i < COUNT(starts); i++)
        if (starts_nocase(text, starts[i])) return true;
    size_t next, first = line_len(text, &next);
    if (first < 3 || *text.data != '<' || !isalpha((unsigned char)text.data[1])) return false;
    bool ends_in_tag = is_all ? text.data[text.len - 1] == '>' : text.data[first - 1] == '>';
    return ends_in_tag && mem_find(text.data, text.len, "</", 2);
}

/* "404: Not Found", "Access denied." or "error code: 1020", and nothing else. */
static bool is_error_message(Bytes text) {
    enum { LONGEST = 120 };
    static const char *const phrases[] = {
        "not found",           "page not found",  "unauthorized",        "forbidden",
        "access denied",       "bad request",     "bad gateway",         "internal server error",
        "service unavailable", "gateway timeout", "too many requests",   "rate limit exceeded",
        "error code:",         "error:",          "no healthy upstream", "upstream connect error"};
    size_t next;
    if (text.len > LONGEST || line_len(text, &next) < text.len) return false;
    size_t code = MIN(strspn(text.data, "0123456789:- "), text.len);
    text = (Bytes){text.data + code, text.len - code};
    for (size_t i = 0; i < COUNT(phrases); i++) {
        size_t len = strlen(phrases[i]);
        if (starts_nocase(text, phrases[i]) && (len == text.len || strchr(" .:!", text.data[len])))
            return true;
    }
    return false;
}

bool refuse_page(Bytes head, bool is_all, Err *err) {
    Bytes text = trimmed(head);
    const char *kind = is_markup(text, is_all)            ? "a web page (HTML or XML)"
                       : is_all && is_error_message(text) ? "a server's error message"
                       : starts_nocase(text, "version https://git-lfs.") ? "a Git LFS pointer"
                                                                         : NULL;
    if (!kind) return true;
    err_set(err, ERR_INPUT, "the file is %s, and not data", kind);
    err_hint(err, "Download it again; a sign-in may have run out. To read its lines all the same, "
                  "set format (--format) to text.");
    return false;
}

bool refuse_json(Bytes head, bool is_all, Err *err) {
    Bytes text = trimmed(head);
    size_t next;
    if (!text.len || !json_starts(head)) return true;
    if (!json_is_valid(text.data, line_len(text, &next)) &&
        !(is_all && json_is_valid(text.data, text.len)))
        return true;
    err_set(err, ERR_INPUT, "the file should be CSV but holds JSON, as a server's error does");
    err_hint(err,
             "If it is data, set format (--format) to json, or sep (--sep) to read it as CSV.");
    return false;
}
