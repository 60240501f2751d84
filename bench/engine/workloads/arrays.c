/* Numerical kernels on dense and sparse arrays. */
#include <stdlib.h>

#include "fail.h"
#include "numbers.h"
#include "workloads.h"

/* Volatile, so that the compiler cannot specialise the loops for them. */
static const volatile size_t dense_order = 256, cube_edge = 64;

enum { DENSE_PRODUCTS = 2, STENCIL_STEPS = 50 };
enum { SPARSE_ROWS = 50000, LONGEST_ROW = 24, BAND = 2000, SPARSE_PRODUCTS = 26 };

static struct {
    double *left, *right, *product;
} dense;

static struct {
    uint32_t *row_starts, *columns;
    double *values;
} sparse;

static double *random_array(size_t count, uint64_t seed)
{
    double *array = allocate(count, sizeof *array);
    for (size_t i = 0; i < count; i++)
        array[i] = random_fraction(&seed);
    return array;
}

void dense_prepare(void)
{
    size_t elements = dense_order * dense_order;
    dense.left = random_array(elements, 1);
    dense.right = random_array(elements, 2);
    dense.product = allocate(elements, sizeof *dense.product);
}

static void add_product(size_t order, const double *left, const double *right, double *product)
{
    for (size_t i = 0; i < order; i++) {
        for (size_t k = 0; k < order; k++) {
            double factor = left[i * order + k];
            for (size_t j = 0; j < order; j++)
                product[i * order + j] += factor * right[k * order + j];
        }
    }
}

uint64_t dense_run(void)
{
    size_t order = dense_order;
    memset(dense.product, 0, order * order * sizeof *dense.product);
    for (int i = 0; i < DENSE_PRODUCTS; i++)
        add_product(order, dense.left, dense.right, dense.product);
    return checksum_doubles(dense.product, order * order);
}

static void diffuse(size_t edge, const double *from, double *to)
{
    size_t plane = edge * edge;
    for (size_t z = 1; z < edge - 1; z++) {
        for (size_t y = 1; y < edge - 1; y++) {
            for (size_t x = 1; x < edge - 1; x++) {
                size_t at = z * plane + y * edge + x;
                to[at] =
                    0.4 * from[at] + 0.1 * (from[at - 1] + from[at + 1] + from[at - edge] +
                                            from[at + edge] + from[at - plane] + from[at + plane]);
            }
        }
    }
}

uint64_t stencil_run(void)
{
    size_t edge = cube_edge, cells = edge * edge * edge;
    double *even = random_array(cells, 3), *odd = random_array(cells, 3);
    for (int step = 0; step < STENCIL_STEPS; step += 2) {
        diffuse(edge, even, odd);
        diffuse(edge, odd, even);
    }
    uint64_t checksum = checksum_doubles(even, cells);
    free(even);
    free(odd);
    return checksum;
}

/* Rows of uneven length within a band, as an unstructured mesh gives. */
void sparse_prepare(void)
{
    size_t capacity = (size_t)SPARSE_ROWS * LONGEST_ROW;
    uint64_t seed = 4;
    uint32_t used = 0;
    sparse.row_starts = allocate(SPARSE_ROWS + 1, sizeof *sparse.row_starts);
    sparse.columns = allocate(capacity, sizeof *sparse.columns);
    sparse.values = allocate(capacity, sizeof *sparse.values);
    for (uint32_t row = 0; row < SPARSE_ROWS; row++) {
        uint32_t length = LONGEST_ROW - random_below(&seed, LONGEST_ROW - 4), column = row;
        for (uint32_t i = 0; i < length; i++, used++) {
            sparse.columns[used] = column % SPARSE_ROWS;
            sparse.values[used] = 2 * random_fraction(&seed) / length;
            column += 1 + random_below(&seed, BAND / length);
        }
        sparse.row_starts[row + 1] = used;
    }
}

static void multiply_sparse(const double *vector, double *product)
{
    for (size_t row = 0; row < SPARSE_ROWS; row++) {
        double sum = 0;
        for (size_t i = sparse.row_starts[row]; i < sparse.row_starts[row + 1]; i++)
            sum += sparse.values[i] * vector[sparse.columns[i]];
        product[row] = sum;
    }
}

uint64_t sparse_run(void)
{
    double *even = random_array(SPARSE_ROWS, 5), *odd = allocate(SPARSE_ROWS, sizeof *odd);
    for (int i = 0; i < SPARSE_PRODUCTS; i += 2) {
        multiply_sparse(even, odd);
        multiply_sparse(odd, even);
    }
    uint64_t checksum = checksum_doubles(even, SPARSE_ROWS);
    free(even);
    free(odd);
    return checksum;
}
