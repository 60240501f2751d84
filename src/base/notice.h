/* The lines that the library writes to stderr unasked. */
#ifndef BASE_NOTICE_H
#define BASE_NOTICE_H

/* Writes "papillon: ", the text and a newline in one piece, without touching stdio's stream.
 * PAPILLON_QUIET=1 silences it. */
void notice(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, for why the user will get no result. Nothing silences it. */
void notice_refusal(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
