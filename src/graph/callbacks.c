/* Functions that are handed to imports. An address counts as handed over when the next call after
 * the instruction that takes it goes to a function that may call back. */
#include "base/words.h"
#include "graph/graph.h"

bool rea__is_library_name(const char *list, const char *name) {
    name += strspn(name, "_");
    /* glibc has variants of many functions. */
    if (!strncmp(name, "isoc99_", 7) || !strncmp(name, "isoc23_", 7)) name += 7;
    size_t size = strlen(name);
    if (size > 4 && !strcmp(name + size - 4, "_chk")) size -= 4;
    return rea__lists_word(list, name, size);
}

/* Functions of the C and C++ libraries that are given no code to run. */
static bool rea__takes_no_code(const char *name) {
    static const char known[] =
        " abort abs access acos asin assert_fail atan atan2 atof atoi atol bcmp calloc ceil chdir"
        " clearerr clock clock_gettime close closedir cos ctype_b_loc ctype_tolower_loc"
        " ctype_toupper_loc cxa_allocate_exception cxa_begin_catch cxa_end_catch cxa_finalize"
        " cxa_free_exception cxa_guard_acquire cxa_guard_release dcgettext dup dup2 errno_location"
        " exit exp fabs fclose fcntl fdopen feof ferror fflush fgetc fgets fileno floor fmod fopen"
        " fopen64 fprintf fputc fputs fread free fscanf fseek fstat ftell fwrite getc getchar"
        " getcwd getenv getopt getopt_long getpid getppid gettimeofday getuid gmon_start__ gmtime"
        " ioctl isatty ITM_deregisterTMCloneTable ITM_registerTMCloneTable localtime log lseek"
        " lstat malloc memchr memcmp memcpy memmove memset mkdir mmap munmap nanosleep open open64"
        " opendir perror pipe poll pow printf pthread_cond_broadcast pthread_cond_signal"
        " pthread_cond_wait pthread_join pthread_mutex_destroy pthread_mutex_init"
        " pthread_mutex_lock pthread_mutex_unlock pthread_self putc putchar puts rand read readdir"
        " realloc remove rename scanf setlocale sin sleep snprintf sprintf sqrt srand sscanf"
        " stack_chk_fail stat stpcpy strcasecmp strcat strchr strcmp strcoll strcpy strcspn strdup"
        " strerror strftime strlen strncasecmp strncat strncmp strncpy strndup strnlen strpbrk"
        " strrchr strspn strstr strtod strtok strtol strtoll strtoul strtoull tan time"
        " tls_get_addr tolower toupper ungetc unlink Unwind_Resume usleep vfprintf vprintf"
        " vsnprintf vsprintf write ZdaPv ZdlPv ZdlPvj ZdlPvm Znaj Znam Znwj Znwm ";
    return rea__is_library_name(known, name);
}

bool rea__is_runtime_import(const rea_function *function) {
    return function->is_import &&
           rea__is_library_name(
               " cxa_finalize gmon_start__ ITM_deregisterTMCloneTable ITM_registerTMCloneTable"
               " libc_start_main gcc_personality_v0 gxx_personality_v0 ",
               function->name);
}

bool rea__may_call_back(const rea_function *function) {
    if (function->is_import) return !rea__takes_no_code(function->name);
    /* Even with the C library loaded, it is the kernel that calls a signal's handler. */
    return rea__is_library_name(" bsd_signal sigaction signal ", function->name);
}

bool rea__must_call_back(const rea_function *function) {
    return function->is_import &&
           rea__is_library_name(" bsearch call_once dl_iterate_phdr ftw ftw64 lfind lsearch nftw"
                                " nftw64 pthread_once qsort qsort_r qsort_s tdelete tdestroy tfind"
                                " tsearch twalk twalk_r ",
                                function->name);
}

void rea__build_callbacks(rea__job *job, const rea_graph *graph) {
    REA__ARRAY(rea_call) found;
    REA__ZERO(found);
    for (rea_id f = 0; f < graph->routine_count; f++) {
        const rea__routine *routine = rea__routine_of(graph, f);
        uint32_t next = 0;
        for (uint32_t i = 0; i < routine->taking_count; i++) {
            const rea__taking *taking = &routine->takings[i];
            while (next < routine->site_count && routine->sites[next].address <= taking->address)
                next++;
            if (next == routine->site_count) break;
            const rea__site *site = &routine->sites[next];
            rea_id callee = rea__function_of(graph->program, site->target);
            rea_id handed = rea__function_of(graph->program, taking->target);
            if (callee == REA_NONE || handed == REA_NONE || handed == callee ||
                !rea__may_call_back(&graph->functions.items[callee]))
                continue;
            rea_call call = {site->address, site->height,    f, handed, REA_CALL_CALLBACK,
                             site->is_tail, site->is_dynamic};
            REA__PUSH(&job->scratch, found, call);
        }
    }
    rea__calls *callbacks = &graph->parts->callbacks;
    callbacks->function_count = graph->functions.count;
    callbacks->items = REA__GROUP_BY(&job->keep, rea_call, from, found.items, found.count,
                                     graph->functions.count, &callbacks->first);
}
