#include "papillon/analysis/balance.h"

void balance_add_sample(struct statistics *statistics, long double value)
{
    if (!statistics->count || value < statistics->min)
        statistics->min = value;
    if (!statistics->count || value > statistics->max)
        statistics->max = value;
    statistics->sum += value;
    statistics->count++;
}

struct balance balance_of(const struct statistics *statistics)
{
    if (!statistics->count)
        return (struct balance){0};
    long double min = statistics->min, max = statistics->max;
    long double mean = statistics->sum / statistics->count;
    struct balance balance = {
        .min = number_of(min), .mean = number_of(mean), .max = number_of(max)};
    if (statistics->count > 1 && (min == max || min >= 0))
        balance.imbalance = number_of(min == max ? 0 : max / mean - 1);
    return balance;
}
