/* The inner loop of Monte Carlo neutron transport: for a random energy, search the table of each
 * nuclide in a material, and interpolate its cross sections. */
#include "fail.h"
#include "numbers.h"
#include "workloads.h"

enum { NUCLIDES = 64, POINTS = 12000, REACTIONS = 5, MATERIALS = 12, LARGEST_MATERIAL = 20 };
enum { LOOKUPS = 6000 };

struct point {
    double energy, cross_sections[REACTIONS];
};

struct material {
    uint32_t count, nuclides[LARGEST_MATERIAL];
    double densities[LARGEST_MATERIAL];
};

static struct point *tables[NUCLIDES];
static struct material materials[MATERIALS];

static struct point *make_table(uint64_t *seed)
{
    struct point *table = allocate(POINTS, sizeof *table);
    for (int i = 0; i < POINTS; i++) {
        table[i].energy = (i + random_fraction(seed)) / POINTS;
        for (int reaction = 0; reaction < REACTIONS; reaction++)
            table[i].cross_sections[reaction] = random_fraction(seed);
    }
    return table;
}

void lookups_prepare(void)
{
    uint64_t seed = 7;
    for (int i = 0; i < NUCLIDES; i++)
        tables[i] = make_table(&seed);
    for (struct material *material = materials; material < materials + MATERIALS; material++) {
        material->count = 1 + random_below(&seed, LARGEST_MATERIAL);
        for (uint32_t i = 0; i < material->count; i++) {
            material->nuclides[i] = random_below(&seed, NUCLIDES);
            material->densities[i] = random_fraction(&seed);
        }
    }
}

static const struct point *point_below(const struct point *table, double energy)
{
    size_t low = 0, high = POINTS - 1;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (table[middle].energy > energy)
            high = middle;
        else
            low = middle;
    }
    return &table[low];
}

static void add_material(const struct material *material, double energy, double *totals)
{
    for (uint32_t i = 0; i < material->count; i++) {
        const struct point *low = point_below(tables[material->nuclides[i]], energy);
        const struct point *high = low + 1;
        double weight = (energy - low->energy) / (high->energy - low->energy);
        for (int reaction = 0; reaction < REACTIONS; reaction++)
            totals[reaction] +=
                material->densities[i] * ((1 - weight) * low->cross_sections[reaction] +
                                          weight * high->cross_sections[reaction]);
    }
}

uint64_t lookups_run(void)
{
    uint64_t seed = 8;
    double totals[REACTIONS] = {0};
    for (int i = 0; i < LOOKUPS; i++) {
        const struct material *material = &materials[random_below(&seed, MATERIALS)];
        add_material(material, random_fraction(&seed), totals);
    }
    return checksum_doubles(totals, REACTIONS);
}
