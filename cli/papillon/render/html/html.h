/* A report as one page that needs nothing else. The page's script draws it from the report's JSON.
 */
#ifndef HTML_HTML_H
#define HTML_HTML_H

#include <stdio.h>

#include "util/json_stream.h"

/* Ends the command if it was built without the chart library. Call it before any file is opened. */
void html_require(void);

/* Writes the page up to the place of its report, which is then to be written to the stream. */
struct json_stream html_begin(FILE *file);

/* Writes the rest. A failed write is left in `file`, for output_close to tell. */
void html_end(const struct json_stream *report, FILE *file);

#endif
