/* Measures the strings and numbers of JSON text as its bytes go by. Jansson has no limit of its
 * own, and would hold one of any length several times over. */
#ifndef RESULTS_TOKEN_LIMIT_H
#define RESULTS_TOKEN_LIMIT_H

#include <stdbool.h>
#include <stddef.h>

/* As written, without the quotes. A command's longest word, all in escapes, takes three quarters.
 */
enum { TOKEN_MOST_BYTES = 1 << 20 };
#define TOKEN_LIMIT_TEXT "longer than the limit of 1 MiB"

/* Starts zeroed. */
struct token_limit {
    size_t length;
    bool is_string, is_escaped;
};

/* False once the token is too long. */
static inline bool token_limit_take(struct token_limit *token, int byte)
{
    bool is_quote = byte == '"' && !token->is_escaped;
    bool is_separator = byte == ',' || byte == ':' || byte == '[' || byte == ']' || byte == '{' ||
                        byte == '}' || byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
    token->is_escaped = token->is_string && byte == '\\' && !token->is_escaped;
    token->length = is_quote || (is_separator && !token->is_string) ? 0 : token->length + 1;
    token->is_string ^= is_quote;
    return token->length <= TOKEN_MOST_BYTES;
}

#endif
