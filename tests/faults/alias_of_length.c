// A store through another pointer moves the end from which an array's length comes.
// build: gcc -O1 -I{dir} {src} {dir}/paint.c -Wl,-z,now -o {out}
// expect: covers root
// expect: dynamic root
char **volatile alias;
__attribute__((noipa)) int use(char *bytes) { return bytes[0] = 1; }
int root(int x) {
    char line[64], *end = line + 8;
    alias = &end;
    *alias = line + 60 * x + 8;
    char copy[end - line];
    return use(copy) + use(line);
}
