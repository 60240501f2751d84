#include "papillon/render/print_stat.h"
#include "papillon/results/measurement.h"
#include "papillon/support/output.h"

static void write_rows(FILE *file, const char *scope, const json_t *holder, const char *key)
{
    const json_t *quantity;
    EACH(quantity, holder, key)
    {
        const json_t *spread = json_object_get(quantity, "spread");
        struct origin_words flags = quantity_flag_words(quantity_origin(quantity));
        output_csv_row(
            file, json_pack("[O O O O s s O? O? O? O? O? O? O?]", json_object_get(quantity, "name"),
                            json_object_get(quantity, "value"), json_object_get(quantity, "unit"),
                            json_object_get(quantity, "provenance"), flags.text, scope,
                            json_object_get(spread, "min"), json_object_get(spread, "max"),
                            json_object_get(spread, "deviation"), json_object_get(holder, "pid"),
                            json_object_get(holder, "tid"), json_object_get(holder, "name"),
                            json_object_get(holder, "end_ns")));
    }
}

void show_csv(const json_t *result, FILE *file)
{
    const json_t *row;
    fputs("name,value,unit,provenance,flags,kind,min,max,deviation,pid,tid,thread,end_ns\n", file);
    write_rows(file, "event", result, "events");
    write_rows(file, "resource", result, "resources");
    write_rows(file, "metric", result, "metrics");
    EACH(row, result, "threads")
    write_rows(file, "thread", row, "events");
    EACH(row, result, "intervals")
    write_rows(file, "interval", row, "events");
}
