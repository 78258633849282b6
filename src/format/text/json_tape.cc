#include "format/text/json_tape.h"

#include "format/text/bounds.h"
#include "format/text/words.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <simdjson.h>
#include <string>
#include <vector>

using simdjson::error_code;
using std::string_view;

static_assert(simdjson::SIMDJSON_PADDING <= TEXT_PADDING);

#define PASS(call)                                                                                 \
    do {                                                                                           \
        if (error_code error_ = (call)) return error_;                                             \
    } while (0)

/* simdjson's first stage checks the strings and finds the marks: each bracket, comma and colon, and
 * the start of each value. Its second would read a number's value, which loses digits, and its
 * iterators take twice as long as following the marks does. */
struct JsonParser {
    std::unique_ptr<simdjson::internal::dom_parser_implementation> finder;
    size_t room = 0; /* for a record of so many bytes */
    std::vector<JsonToken> tokens;
    std::unique_ptr<uint8_t[]> unescaped;
    size_t count = 0;
};

namespace {

simdjson_inline bool pass_digits(const char *&at) {
    const char *start = at;
    for (unsigned run = 8; run == 8; at += run) run = leading_digits(load_word(at));
    return at > start;
}

/* The byte after `text` is never part of a number. */
simdjson_inline bool is_number(string_view text) {
    const char *at = text.data() + (text[0] == '-'), *whole = at;
    if (!pass_digits(at) || ((*whole == '0') & (at > whole + 1))) return false;
    if (*at == '.' && !pass_digits(++at)) return false;
    if ((*at | 0x20) == 'e' && !pass_digits(at += 1 + (at[1] == '+' || at[1] == '-'))) return false;
    return at == text.data() + text.size();
}

/* One record on its way to being tokens. Its last mark is a closing brace. */
struct Walk {
    const JsonParser &parser;
    const char *text;
    const uint32_t *mark;
    JsonToken *token;
    uint8_t *unescaped; /* NULL if the record has no backslash */

    simdjson_inline char peek() const { return text[*mark]; }
    simdjson_inline bool take(char c) { return peek() == c && ++mark; }
    simdjson_inline void add(JsonTokenKind kind, string_view value = {}) {
        *token++ = {value.data(), static_cast<uint32_t>(value.size()), kind};
    }

    /* From this mark to the next, without the spaces. */
    simdjson_inline string_view take_raw() {
        const char *start = text + mark[0], *end = text + mark[1];
        mark++;
        while (simdjson_unlikely(static_cast<unsigned char>(end[-1]) <= ' ') && end > start + 1)
            end--;
        return {start, static_cast<size_t>(end - start)};
    }

    simdjson_inline error_code add_string() {
        string_view raw = take_raw();
        raw = string_view(raw.data() + 1, raw.size() - 2);
        if (unescaped && raw.find('\\') != string_view::npos) {
            uint8_t *end = parser.finder->parse_string(
                reinterpret_cast<const uint8_t *>(raw.data()), unescaped, false);
            if (!end) return simdjson::STRING_ERROR;
            raw = {reinterpret_cast<char *>(unescaped), static_cast<size_t>(end - unescaped)};
            unescaped = end;
        }
        add(JSON_TOKEN_STRING, raw);
        return simdjson::SUCCESS;
    }

    simdjson_inline error_code add_literal() {
        string_view raw = take_raw();
        if (raw == "null")
            add(JSON_TOKEN_NULL);
        else if (is_number(raw) || raw == "true" || raw == "false" || raw == "NaN" ||
                 raw == "Infinity" || raw == "-Infinity")
            add(JSON_TOKEN_LITERAL, raw);
        else
            return simdjson::INCORRECT_TYPE;
        return simdjson::SUCCESS;
    }

    simdjson_inline error_code add_key() {
        if (peek() != '"') return simdjson::TAPE_ERROR;
        PASS(add_string());
        return take(':') ? simdjson::SUCCESS : simdjson::TAPE_ERROR;
    }

    simdjson_inline error_code add_all(const uint32_t *end) {
        JsonToken *outer[MOST_DEPTH], *open = nullptr; /* the object or array being read */
        int depth = 0;
        char first = peek();
        if (first != '{') return simdjson::INCORRECT_TYPE;
        for (char closer = 0;; first = peek()) {
            if (first == '"') {
                PASS(add_string());
            } else if (first != '{' && first != '[') {
                PASS(add_literal());
            } else {
                if (depth == MOST_DEPTH) return simdjson::DEPTH_ERROR;
                outer[depth++] = open;
                open = token;
                add(first == '{' ? JSON_TOKEN_OBJECT : JSON_TOKEN_ARRAY);
                closer = first == '{' ? '}' : ']';
                mark++;
                if (peek() != closer) {
                    open->len++;
                    if (first == '{') PASS(add_key());
                    continue;
                }
            }
            while (!take(',')) {
                if (!take(closer)) return simdjson::TAPE_ERROR;
                open = outer[--depth];
                if (!open) return mark == end ? simdjson::SUCCESS : simdjson::TRAILING_CONTENT;
                if (mark == end) return simdjson::INCOMPLETE_ARRAY_OR_OBJECT;
                closer = open->kind == JSON_TOKEN_OBJECT ? '}' : ']';
            }
            open->len++;
            if (closer == '}') PASS(add_key());
        }
    }
};

error_code make_room(JsonParser &p, size_t len) {
    enum { LEAST_ROOM = 1024 };
    p.room = 0;
    p.finder.reset();
    size_t room = std::max<size_t>(len + len / 4, LEAST_ROOM);
    PASS(
        simdjson::get_active_implementation()->create_dom_parser_implementation(room, 1, p.finder));
    p.unescaped.reset(new uint8_t[room + TEXT_PADDING]);
    p.room = room;
    return simdjson::SUCCESS;
}

error_code add_record(JsonParser &p, const char *text, size_t len) {
    if (len >= p.room) PASS(make_room(p, len));
    PASS(p.finder->stage1(reinterpret_cast<const uint8_t *>(text), len,
                          simdjson::stage1_mode::regular));
    const uint32_t *marks = p.finder->structural_indexes.get();
    const uint32_t *end = marks + p.finder->n_structural_indexes;
    if (text[end[-1]] != '}') return simdjson::INCOMPLETE_ARRAY_OR_OBJECT;
    /* A token has two marks to itself, unless it is left open at a fault. */
    size_t most_tokens = p.finder->n_structural_indexes / 2 + MOST_DEPTH + 1;
    if (p.tokens.size() < most_tokens) p.tokens.resize(most_tokens);
    Walk walk = {p, text, marks, p.tokens.data(),
                 std::memchr(text, '\\', len) ? p.unescaped.get() : nullptr};
    PASS(walk.add_all(end));
    p.count = static_cast<size_t>(walk.token - p.tokens.data());
    return simdjson::SUCCESS;
}

const char *reason_for(error_code error) {
    static_assert(MOST_DEPTH == 64);
    switch (error) {
    case simdjson::SUCCESS: return nullptr;
    case simdjson::DEPTH_ERROR: return "the record is nested more than 64 deep, which is the limit";
    case simdjson::UTF8_ERROR: return "the bytes are not valid UTF-8";
    case simdjson::UNCLOSED_STRING:
        return "malformed JSON: a string is not closed, as if truncated";
    case simdjson::INCOMPLETE_ARRAY_OR_OBJECT:
        return "malformed JSON: the record does not end with }, as if truncated";
    case simdjson::UNESCAPED_CHARS: return "malformed JSON: a string holds a raw control character";
    case simdjson::STRING_ERROR: return "malformed JSON: a string holds an invalid escape";
    case simdjson::INCORRECT_TYPE: return "malformed JSON: a value is missing or misspelt";
    case simdjson::TRAILING_CONTENT: return "malformed JSON: something follows the record";
    default: return "malformed JSON: a comma, colon, quote or bracket is missing or misplaced";
    }
}

} // namespace

JsonParser *json_parser_new(void) { return new JsonParser; }

void json_parser_free(void *parser) { delete static_cast<JsonParser *>(parser); }

const char *json_parser_read(JsonParser *p, const char *text, size_t len, const JsonToken **out) {
    const char *reason = reason_for(add_record(*p, text, len));
    *out = p->tokens.data();
    return reason;
}

bool json_is_valid(const char *text, size_t len) {
    JsonParser p;
    std::string record = "{\"\":" + std::string(text, len) + "}";
    size_t size = record.size();
    record.append(TEXT_PADDING, ' ');
    if (add_record(p, record.data(), size) || p.tokens[0].len != 1) return false;
    for (size_t i = 0; i < p.count; i++) {
        const JsonToken &token = p.tokens[i];
        if (token.kind == JSON_TOKEN_LITERAL &&
            (*token.data == 'N' || json_is_infinity(token.data, token.len)))
            return false;
    }
    return true;
}

bool utf8_is_valid(const char *text, size_t len) { return simdjson::validate_utf8(text, len); }
