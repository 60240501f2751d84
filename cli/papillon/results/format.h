/* What the writer and the reader of recordings share. docs/reference/file-formats.md describes the
 * format. */
#ifndef RESULTS_FORMAT_H
#define RESULTS_FORMAT_H

#define RECORDING_FORMAT    "papillon-recording"
#define RECORDING_EXTENSION "rec"

enum { RECORDING_VERSION = 1 };

#endif
