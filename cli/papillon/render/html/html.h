/* A report as one page that needs nothing else. The page's script draws it from the document. */
#ifndef HTML_HTML_H
#define HTML_HTML_H

#include <jansson.h>
#include <stdio.h>

/* Ends the command if it was built without the chart library. Call it before any file is opened. */
void html_require(void);

/* `report` is of either kind. A failed write is left in `file`, for output_close to tell. */
void html_write(const json_t *report, FILE *file);

#endif
