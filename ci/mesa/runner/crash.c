/* The heap may be what broke, so nothing here calls malloc: libbacktrace maps its own memory,
 * and libiberty demangles through a callback. */
#include "crash.h"

#include <backtrace.h>
#include <dlfcn.h>
#include <libiberty/demangle.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { MOST_FRAMES = 40 };

static struct backtrace_state *symbols;

static void print_piece(const char *text, size_t length, void *unused)
{
    (void)unused;
    fwrite(text, 1, length, stderr);
}

static void print_name(void *unused, uintptr_t address, const char *name, uintptr_t start,
                       uintptr_t size)
{
    (void)unused, (void)address, (void)start, (void)size;
    if (!name)
        fputs("??", stderr);
    else if (!cplus_demangle_v3_callback(name, DMGL_NO_OPTS, print_piece, NULL))
        fputs(name, stderr);
}

static void print_trouble(void *unused, const char *message, int error)
{
    (void)unused, (void)error;
    fprintf(stderr, "?? (%s)", message);
}

static bool is_in_libc(uintptr_t address)
{
    Dl_info library;
    return dladdr((void *)address, &library) && strstr(library.dli_fname, "/libc.so");
}

static int print_frame(void *counter, uintptr_t address)
{
    int *printed = counter;
    /* The frames of abort and assert say nothing, and their names depend on the machine. */
    if (*printed == 0 && is_in_libc(address))
        return 0;
    fprintf(stderr, "#%d %#lx in ", *printed, (unsigned long)address);
    backtrace_syminfo(symbols, address, print_name, print_trouble, NULL);
    fputc('\n', stderr);
    return ++*printed == MOST_FRAMES;
}

static void on_crash(int signal_number)
{
    int printed = 0;
    fflush(stdout);
    backtrace_simple(symbols, 1, print_frame, print_trouble, &printed);
    raise(signal_number);
}

void report_crashes(void)
{
    /* A stack of its own, for when the crash is an overflow of the usual one. */
    static char stack[1 << 20];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    symbols = backtrace_create_state(NULL, true, print_trouble, NULL);

    const struct sigaction action = {.sa_handler = on_crash,
                                     .sa_flags = SA_ONSTACK | SA_RESETHAND};
    const int fatal[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        sigaction(fatal[i], &action, NULL);
}
