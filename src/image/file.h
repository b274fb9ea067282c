/* Files and paths. Every buffer of file bytes may be changed, and is followed by a NUL. */
#ifndef REA__FILE_H
#define REA__FILE_H

#include "image/image.h"

#include <stdio.h>

#define REA__MAX_FILE_SIZE ((uint64_t)UINT32_MAX)

/* The bytes of a file or pipe, in `arena` or mapped. Unless `is_whole` is set, a large ELF file
 * comes without its debug sections. */
REA__INTERNAL rea__reader rea__read_file(rea__job *job, rea__arena *arena, const char *path,
                                         bool is_whole);

/* The same for a file that another names: a failed reader unless it is a readable, regular one. */
REA__INTERNAL rea__reader rea__try_read_file(rea__job *job, rea__arena *arena, const char *path);
REA__INTERNAL rea__reader rea__copy_file(rea__job *job, const void *bytes, size_t size);

/* Reads `size` bytes at `offset`, or fails. */
REA__INTERNAL void rea__read_exactly(rea__job *job, FILE *stream, uint64_t offset, void *bytes,
                                     size_t size);

/* An ELF file of `size` bytes as stripping it of debug sections would leave it, or a failed reader
 * when that saves little. */
REA__INTERNAL rea__reader rea__read_without_debug(rea__job *job, rea__arena *arena, FILE *stream,
                                                  size_t size);

/* The files that this job has read. */
REA__INTERNAL rea__inputs *rea__job_inputs(rea__job *job);

/* Makes `inputs` the one that unmaps the files of `other`. */
REA__INTERNAL void rea__take_mappings(rea__inputs *inputs, rea__inputs *other);

/* The size of a regular file; 0 for anything else. */
REA__INTERNAL uint64_t rea__file_size(const char *path);

/* A number that all paths of one regular file share; 0 for anything else, which rea never opens
 * unasked, since a pipe, a device or one of the kernel's files, which seem empty, can block. */
REA__INTERNAL uint64_t rea__file_identity(const char *path);

/* A number that changes when a regular file is written or replaced; 0 for anything else. */
REA__INTERNAL uint64_t rea__file_stamp(const char *path);

/* The last part of a path, after either kind of slash. */
REA__INTERNAL const char *rea__file_name(const char *path);
REA__INTERNAL const char *rea__folder_of(rea__arena *arena, const char *path);
REA__INTERNAL const char *rea__path_beside(rea__arena *arena, const char *path, const char *name);
REA__INTERNAL const char *rea__with_extension(rea__arena *arena, const char *path,
                                              const char *extension);

/* Follows symbolic links. Under `root`, which may be "", they are followed as if that were /. */
REA__INTERNAL const char *rea__resolve_links(rea__arena *arena, const char *root, const char *path);

/* Runs `task` and returns whether it succeeded. Lack of memory and cancelling still end the job. */
REA__INTERNAL bool rea__attempt(rea__job *job, rea__task *task, void *context);

#endif
