/* Formulas whose time goes to the mathematics library. */
#include <math.h>

#include "numbers.h"
#include "workloads.h"

enum { EVALUATIONS = 150000 };

static double normal_distribution(double x)
{
    return erfc(-x * M_SQRT1_2) / 2;
}

/* By Black and Scholes. */
static double option_price(double spot, double strike, double years, double volatility)
{
    const double rate = 0.03;
    double spread = volatility * sqrt(years);
    double upper = (log(spot / strike) + rate * years) / spread + spread / 2;
    return spot * normal_distribution(upper) -
           strike * exp(-rate * years) * normal_distribution(upper - spread);
}

/* By the haversine formula, from a fixed point. */
static double great_circle(double latitude, double longitude)
{
    const double home = 0.85;
    double haversine =
        pow(sin((latitude - home) / 2), 2) + cos(home) * cos(latitude) * pow(sin(longitude / 2), 2);
    return 2 * atan2(sqrt(haversine), sqrt(1 - haversine));
}

uint64_t libm_run(void)
{
    uint64_t seed = 6;
    double totals[2] = {0};
    for (int i = 0; i < EVALUATIONS; i++) {
        double first = random_fraction(&seed), second = random_fraction(&seed);
        totals[0] += option_price(80 + 40 * first, 100, 0.1 + second, 0.3 * pow(0.5 + first, 0.7));
        totals[1] += great_circle(M_PI * (first - 0.5), 2 * M_PI * second);
    }
    return checksum_doubles(totals, 2);
}
