/* Lists of well-known names. Each list is one string of words between spaces. */
#include "cfg/names.h"
#include "base/words.h"
#include "x86/abi.h"

static const char *rea__after_prefix(const char *name, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(name, prefix, length) ? NULL : name + length;
}

bool rea__starts_with_any(const char *text, const char *const *prefixes, size_t count) {
    for (size_t i = 0; text && i < count; i++) {
        size_t same = 0;
        while (prefixes[i][same] && (text[same] | 0x20) == (prefixes[i][same] | 0x20)) same++;
        if (!prefixes[i][same]) return true;
    }
    return false;
}

bool rea__leaves_by_jump(const char *name) {
    if ((name[0] != '_' && name[0] != 'l' && name[0] != 's') || name[1] == 'Z') return false;
    if (!strstr(name, "longjmp") && !rea__after_prefix(name, "_Unwind_")) return false;
    return rea__is_listed(" longjmp _longjmp __longjmp siglongjmp __longjmp_chk ____longjmp_chk"
                          " __libc_longjmp __libc_siglongjmp _Unwind_Resume _Unwind_SjLj_Resume ",
                          name);
}

/* The throw helpers of libstdc++, libc++ and Microsoft's library. */
static bool rea__is_throw_helper(const char *name) {
    const char *rest = rea__after_prefix(name, "_ZSt");
    if (!rest) rest = rea__after_prefix(name, "_ZNSt3__1");
    if (rest) return rea__after_prefix(rest + strspn(rest, "0123456789"), "__throw_") != NULL;
    return rea__after_prefix(name, "?_X") && strstr(name, "@std@@YAX");
}

/* glibc gives each of its functions a version, so a reference with none was linked to another
 * library's. An object does not tell, and neither does a C library that has no versions. */
bool rea__may_be_from_c_library(const rea__image *image, const rea__import *import) {
    static const char *const versions[] = {"GLIBC_", "LIBC", "LIBBSD_", "FBSD_"};
    static const char *const dlls[] = {"msvcr",  "ucrtbase", "api-ms-", "vcruntime", "crtdll",
                                       "cygwin", "msys-2",   "ntdll",   "ntoskrnl"};
    /* These names are the compiler's, whichever library has them. */
    if (image->is_object || rea__after_prefix(import->name, "__") ||
        rea__after_prefix(import->name, "_Unwind_"))
        return true;
    if (image->is_windows)
        return !import->library || rea__starts_with_any(import->library, dlls, REA__COUNT(dlls));
    if (import->version)
        return rea__starts_with_any(import->version, versions, REA__COUNT(versions));
    for (size_t i = 0; i < image->linkage.needed.count; i++) {
        const char *rest = rea__after_prefix(image->linkage.needed.items[i], "libc.");
        if (rest) return strcmp(rest, "so.6") != 0;
    }
    return false;
}

bool rea__never_returns(const char *name, bool may_be_from_c_library) {
    static const char c_library[] =
        " abort exit _exit _Exit quick_exit thrd_exit pthread_exit err errx verr verrx errc verrc"
        " __assert_fail __assert_perror_fail __assert __assert_func __assert2 __assert_rtn"
        " __stack_chk_fail __stack_chk_fail_local __chk_fail __fortify_fail __libc_fatal"
        " __libc_start_main __pthread_unwind __pthread_unwind_next _dl_fatal_printf"
        " _dl_signal_error _dl_signal_exception __libc_alloc_buffer_create_failure"
        " __libc_dynarray_at_failure ";
    static const char cpp_runtime[] =
        " __cxa_throw __cxa_rethrow __cxa_bad_cast __cxa_bad_typeid __cxa_pure_virtual"
        " __cxa_deleted_virtual __cxa_call_unexpected __cxa_call_terminate"
        " __cxa_throw_bad_array_new_length __cxa_throw_bad_array_length _ZSt9terminatev"
        " _ZSt10unexpectedv _ZSt21__glibcxx_assert_failPKciS0_S0_"
        " _ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE"
        " _ZSt17rethrow_exceptionSt13exception_ptr _ZNSt3__122__libcpp_verbose_abortEPKcz"
        " _ZNKSt16nested_exception14rethrow_nestedEv _ZN9__gnu_cxx27__verbose_terminate_handlerEv"
        " _ZNK11__gnu_debug16_Error_formatter8_M_errorEv ";
    static const char windows[] =
        " ExitProcess ExitThread FreeLibraryAndExitThread FatalExit RtlExitUserProcess"
        " RtlExitUserThread KeBugCheck KeBugCheckEx ExRaiseStatus ExRaiseAccessViolation"
        " ExRaiseDatatypeMisalignment _CxxThrowException _amsg_exit _endthreadex _endthread"
        " _invalid_parameter_noinfo_noreturn _invoke_watson __std_terminate __report_gsfailure"
        " __report_rangecheckfailure ?terminate@@YAXXZ ";
    static const char others[] =
        " __fortify_panic fortify_panic __module_put_and_kthread_exit kthread_exit make_task_dead"
        " g_assertion_message_expr _gfortran_runtime_error _gfortran_runtime_error_at"
        " _gfortran_os_error _gfortran_os_error_at _gfortran_stop_string _gfortran_stop_numeric"
        " _gfortran_error_stop_string _gfortran_error_stop_numeric ";
    if (rea__after_prefix(name, "_Z"))
        return rea__is_listed(cpp_runtime, name) || rea__is_throw_helper(name);
    if (rea__is_listed(c_library, name) || rea__leaves_by_jump(name)) return may_be_from_c_library;
    return rea__is_listed(cpp_runtime, name) || rea__is_listed(windows, name) ||
           rea__is_listed(others, name) || rea__is_throw_helper(name);
}

/* As gcc and clang name them, clang's sections of basic blocks, and BOLT. */
bool rea__names_cold_part(const char *name) {
    static const char suffixes[][8] = {"cold", "warm", "eh", "__part"};
    for (const char *dot = *name ? strchr(name + 1, '.') : NULL; dot; dot = strchr(dot + 1, '.')) {
        for (size_t i = 0; i < REA__COUNT(suffixes); i++) {
            const char *rest = rea__after_prefix(dot + 1, suffixes[i]);
            if (rest && !rest[strspn(rest, ".0123456789")]) return true;
        }
    }
    return false;
}

bool rea__exits_by_status(const char *name) {
    return rea__is_listed(" error error_at_line ", name);
}

/* "ax" or "11", as in a register's name after its first letter. */
static unsigned rea__register_named(const char *name) {
    for (unsigned place = 0; place < REA__GENERAL_COUNT; place++)
        if (!strcmp(name, rea__register_name(place) + 1)) return place;
    return REA__ABSENT;
}

unsigned rea__thunk_register(const char *name) {
    static const char prefixes[][32] = {"__x86_indirect_thunk_",      "__x86_indirect_call_thunk_",
                                        "__x86_indirect_jump_thunk_", "__x86_indirect_its_thunk_",
                                        "__x86_retpoline_",           "__llvm_retpoline_"};
    for (size_t i = 0; i < REA__COUNT(prefixes); i++) {
        const char *rest = rea__after_prefix(name, prefixes[i]);
        if (rest && *rest) return rea__register_named(rest + 1);
    }
    return REA__ABSENT;
}

unsigned rea__pc_thunk_register(const char *name) {
    const char *rest = rea__after_prefix(name, "__x86.get_pc_thunk.");
    if (!rest) rest = rea__after_prefix(name, "__i686.get_pc_thunk.");
    return rest ? rea__register_named(rest) : (unsigned)REA__ABSENT;
}

bool rea__names_return_thunk(const char *name) { return !strcmp(name, "__x86_return_thunk"); }

bool rea__names_moving_probe(const char *name) {
    return rea__is_listed(" chkstk _chkstk __chkstk ___chkstk alloca _alloca __alloca alloca_probe"
                          " _alloca_probe __alloca_probe _alloca_probe_8 _alloca_probe_16 ",
                          name);
}

bool rea__names_stack_probe(const char *name) {
    return rea__names_moving_probe(name) ||
           rea__is_listed(" _chkstk_ms __chkstk_ms ___chkstk_ms __rust_probestack __probestack ",
                          name);
}
