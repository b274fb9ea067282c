/* What an import can do to the program, as far as its name tells, and the functions that are handed
 * to imports. An address counts as handed over when the next call after the instruction that takes
 * it goes to a function that may call back. */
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

rea__library_kind rea__library_kind_of(const char *name) {
    static const char *const lists[] = {
        /* REA__LIBRARY_PURE */
        " abs access acos asin atan atan2 atof atoi atol bcmp ceil chdir clock clock_gettime close"
        " cos ctype_b_loc ctype_tolower_loc ctype_toupper_loc cxa_begin_catch cxa_guard_acquire"
        " cxa_guard_release dup dup2 errno_location exp fabs fcntl feof ferror fileno floor fmod"
        " fstat getenv getpid getppid gettimeofday getuid gmon_start__ ioctl isatty"
        " ITM_deregisterTMCloneTable ITM_registerTMCloneTable log lseek lstat memchr memcmp memcpy"
        " memmove memset mkdir mmap munmap nanosleep open open64 pipe poll pow"
        " pthread_cond_broadcast pthread_cond_signal pthread_cond_wait pthread_mutex_destroy"
        " pthread_mutex_init pthread_mutex_lock pthread_mutex_unlock pthread_self rand read remove"
        " rename sin sleep sqrt srand stack_chk_fail stat stpcpy strcasecmp strcat strchr strcmp"
        " strcpy strcspn strlen strncasecmp strncat strncmp strncpy strnlen strpbrk strrchr strspn"
        " strstr strtod strtok strtol strtoll strtoul strtoull tan time tolower toupper unlink"
        " usleep write clearerr chkstk chkstk_ms acrt_iob_func ",
        /* REA__LIBRARY_ALLOCATES */
        " calloc closedir cxa_allocate_exception cxa_free_exception dcgettext free getcwd gmtime"
        " localtime malloc opendir pthread_join readdir realloc setlocale strcoll strdup strerror"
        " strftime strndup tls_get_addr ZdaPv ZdlPv ZdlPvj ZdlPvm ",
        /* REA__LIBRARY_STREAMS */
        " fclose fdopen fflush fgetc fgets fopen fopen64 fprintf fputc fputs fread fscanf fseek"
        " ftell fwrite getc getchar getopt getopt_long perror printf putc putchar puts scanf"
        " snprintf sprintf sscanf ungetc vfprintf vprintf vsnprintf vsprintf ",
        /* REA__LIBRARY_UNWINDS */
        " Unwind_Resume Znaj Znam Znwj Znwm ",
        /* REA__LIBRARY_SIGNALS */
        " abort assert_fail gsignal kill killpg pthread_kill raise sigqueue ",
        /* REA__LIBRARY_CLEANS_UP */
        " cxa_end_catch cxa_finalize exit main quick_exit ",
        /* REA__LIBRARY_CALLS_BACK */
        (" bsearch call_once dl_iterate_phdr ftw ftw64 lfind lsearch nftw nftw64 pthread_once qsort"
         " qsort_r qsort_s tdelete tdestroy tfind tsearch twalk twalk_r "),
        /* REA__LIBRARY_KEEPS_CODE */
        " at_quick_exit atexit cxa_atexit cxa_thread_atexit cxa_throw libc_start_main on_exit "
        "pthread_create ",
    };
    size_t kind = 0;
    while (kind < REA__COUNT(lists) && !rea__is_library_name(lists[kind], name)) kind++;
    return (rea__library_kind)kind;
}

unsigned rea__callback_argument(const char *name) {
    static const char *const lists[] = {
        (" at_quick_exit atexit cxa_atexit cxa_thread_atexit dl_iterate_phdr libc_start_main "
         "on_exit "),
        " call_once ftw ftw64 nftw nftw64 pthread_once tdestroy twalk twalk_r ",
        " cxa_throw pthread_create tdelete tfind tsearch ", " qsort qsort_r qsort_s "};
    unsigned place = 0;
    while (place < REA__COUNT(lists) && !rea__is_library_name(lists[place], name)) place++;
    return place;
}

unsigned rea__kinds_hooked_by(const char *name) {
    if (rea__is_library_name(" bsd_signal sigaction signal sigset ssignal sysv_signal ", name))
        return 1u << REA__LIBRARY_SIGNALS;
    if (rea__is_library_name(" ZSt13set_terminatePFvvE ZSt15set_new_handlerPFvvE ", name))
        return 1u << REA__LIBRARY_UNWINDS;
    bool hooks_streams = rea__is_library_name(
        " fopencookie funopen register_printf_function register_printf_specifier ", name);
    return (unsigned)hooks_streams << REA__LIBRARY_STREAMS;
}

bool rea__is_runtime_import(const rea_function *function) {
    return function->is_import &&
           rea__is_library_name(
               " cxa_finalize gmon_start__ ITM_deregisterTMCloneTable ITM_registerTMCloneTable"
               " libc_start_main gcc_personality_v0 gxx_personality_v0 ",
               function->name);
}

bool rea__may_call_back(const rea_function *function) {
    if (function->is_import) return rea__library_kind_of(function->name) >= REA__LIBRARY_CALLS_BACK;
    /* Even with the C library loaded, it is the kernel that calls a signal's handler. */
    return rea__kinds_hooked_by(function->name) == 1u << REA__LIBRARY_SIGNALS;
}

bool rea__must_call_back(const rea_function *function) {
    return function->is_import && rea__library_kind_of(function->name) == REA__LIBRARY_CALLS_BACK;
}

void rea__build_callbacks(rea__job *job, const rea_graph *graph) {
    REA__ARRAY(rea_call) found;
    REA__ZERO(found);
    for (rea_id f = 0; f < graph->summary_count; f++) {
        const rea__summary *summary = rea__summary_of(graph, f);
        uint32_t next = 0;
        for (uint32_t i = 0; i < summary->taking_count; i++) {
            const rea__taking *taking = &summary->takings[i];
            while (next < summary->site_count && summary->sites[next].address <= taking->address)
                next++;
            if (next == summary->site_count) break;
            const rea__site *site = &summary->sites[next];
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
