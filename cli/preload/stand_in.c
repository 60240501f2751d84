/* A library that is nothing but its soname. ISO C does not allow a file without a declaration. */
typedef int nothing;
