/* Built twice, with different values at the same place. */
#include <stdio.h>

int plugin_value(void);

int plugin_value(void)
{
    return VALUE;
}

/* Its first call of snprintf goes through the dynamic linker, with every argument register full. */
void plugin_print(char *text, size_t size);

void plugin_print(char *text, size_t size)
{
    snprintf(text, size, "%d %d %d %g %g %g %g %g %g %g %g", VALUE, 2, 3, 0.5, 1.5, 2.5, 3.5, 4.5,
             5.5, 6.5, 7.5);
}

/* The second differs between the two builds only well past its start. */
#define TEXT(value)    #value
#define TEXT_OF(value) TEXT(value)
__asm__(".text\n.globl plugin_seven, plugin_late_value\n"
        "plugin_seven: mov $7, %eax; ret\n"
        "plugin_late_value: .fill 32, 1, 0x90; mov $" TEXT_OF(VALUE) ", %eax; ret");
