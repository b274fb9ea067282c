// Only a library's user takes the address of its export, and hands it back.
// build: gcc -O2 -fPIC -shared {src} -o {out}
// expect: reaches apply default_handler
int default_handler(int n) { return n + 1; }
int apply(int (*handler)(int)) { return handler(1) + 1; }
