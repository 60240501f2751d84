/* Threads that allocate, lock and take signals, and a child process. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 4, ROUNDS = 5000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t letters;
static volatile sig_atomic_t signals;

static void note(int number)
{
    (void)number;
    signals = signals + 1;
}

static void *format_numbers(void *unused)
{
    for (int i = 0; i < ROUNDS; i++) {
        size_t size = 32 + (size_t)i % 4000;
        char *text = malloc(size);
        if (!text)
            abort();
        snprintf(text, size, "%d %f", i, i * 0.5);
        pthread_mutex_lock(&lock);
        letters += strlen(text);
        pthread_mutex_unlock(&lock);
        free(text);
    }
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    signal(SIGUSR1, note);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, format_numbers, NULL);
    raise(SIGUSR1);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    int status = system("exit 3"); /* NOLINT(cert-env33-c) */
    printf("%zu letters, %d signal, status %#x\n", letters, (int)signals, status);
    return 0;
}
