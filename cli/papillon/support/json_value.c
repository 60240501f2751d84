#include "papillon/support/json_value.h"

#include <stdlib.h>

void json_value_put(struct json_stream *stream, const char *key, json_t *value)
{
    static const size_t formats[] = {
        [JSON_STREAM_INDENTED] = JSON_INDENT(JSON_STREAM_INDENT) | JSON_COMPACT,
        [JSON_STREAM_SPACED] =
            JSON_INDENT(JSON_STREAM_INDENT) | JSON_REAL_PRECISION(JSON_STREAM_SPACED_DIGITS),
        [JSON_STREAM_ONE_LINE] = JSON_COMPACT,
    };
    char *encoded = json_dumps(value, formats[stream->layout] | JSON_ENCODE_ANY);
    if (encoded)
        json_stream_put_encoded(stream, key, encoded);
    else
        stream->has_failed = true;
    free(encoded);
    json_decref(value);
}
