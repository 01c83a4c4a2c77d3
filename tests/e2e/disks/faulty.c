// Preloaded into quantdag, it stands in for a faulty file system.
// With NO_LOCKS set, flock is not implemented. With FULL set, the disk is full for every file whose
// path holds that text, once the file has 100 bytes.

#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int flock(int file, int operation) {
    if (!getenv("NO_LOCKS")) return syscall(SYS_flock, file, operation);
    errno = ENOSYS;
    return -1;
}

ssize_t write(int file, const void *bytes, size_t count) {
    char link[64], path[4096] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    const char *full = getenv("FULL");
    if (full && readlink(link, path, sizeof path - 1) > 0 && strstr(path, full)) {
        off_t room = 100 - lseek(file, 0, SEEK_CUR);
        if (room <= 0) {
            errno = ENOSPC;
            return -1;
        }
        if (count > (size_t)room) count = room;
    }
    return syscall(SYS_write, file, bytes, count);
}
