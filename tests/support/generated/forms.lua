-- The forms of code from which programs are generated. Each is a template that is both C and C++, unless it says so.
--
-- A function has a small parameter `x`, and adds to its result `r`. In a template:
--   $name    is a fresh identifier, the same throughout the template
--   @f @g @h are fresh functions of the template's signature; @P is a pointer to one, and @A the arguments of a call;
--            @G is another, with a more specific pointer for a parameter
--   @I       is a call of a fresh function, a new one each time
--   @C       is a condition on x, and @N a size in bytes, new ones each time
-- `types` goes before all code, `top` before the function, `other` in the other unit (or on top, if there is none),
-- and `body` inside the function.

local forms = {}

-- Ways in which `@T v = @1` comes to hold @2, at least for some x. Each declares v.
forms.changes = {
  { body = "@T $v = @1; r += @I;" },
  { body = "@T $v = @C ? @2 : @1;" },
  { body = "@T $v = @1; if (@C) { r += @I; $v = @2; }" },
  { body = "@T $v = @1; for (int i = 0; i < (x & 3); i++) { if (i == 1) $v = @2; sink = i; }" },
  -- Through a callee.
  { top = "OPAQUE void $set(@T *p, int x) { if (@C) *p = @2; }", body = "@T $v = @1; $set(&$v, x);" },
  { top = "static NI void $set(int x, @T *p, @T w) { if (@C) *p = w; }", body = "@T $v = @1; $set(x, &$v, @2);" },
  { types = "API void $set(@T *, @T);", other = "void $set(@T *p, @T w) { *p = w; }",
    body = "@T $v = @1; if (@C) $set(&$v, @2);" },
  { top = "OPAQUE void $set(long a, long b, long c, long d, long e, long f, @T *p) { if (a) *p = @2; }",
    body = "@T $v = @1; $set(x & 1, 2, 3, 4, 5, 6, &$v);" },
  { top = "OPAQUE void $set(int n, ...) { __builtin_va_list a; __builtin_va_start(a, n); "
      .. "*__builtin_va_arg(a, @T *) = @2; __builtin_va_end(a); }",
    body = "@T $v = @1; if (@C) $set(1, &$v);" },
  { top = "OPAQUE void $set(@T *p) { *p = @2; }\nstatic void (*volatile $by)(@T *) = $set;",
    body = "@T $v = @1; if (@C) $by(&$v);" },
  { types = "struct $s { int n; @T v; };", top = "OPAQUE void $set(struct $s *p) { if (p->n & 1) p->v = @2; }",
    body = "struct $s $o = {x, @1}; $set(&$o); @T $v = $o.v;" },
  { types = "struct $s { @T v; long gap[3]; int n; };",
    top = "OPAQUE void $set(int *n) { ((struct $s *)((char *)n - __builtin_offsetof(struct $s, n)))->v = @2; }",
    body = "struct $s $o; $o.v = @1; if (@C) $set(&$o.n); @T $v = $o.v;" },
  { types = "struct $s { long a[4]; @T v; };",
    top = "OPAQUE struct $s $make(int x) { struct $s s = {{x}, @2}; return s; }",
    body = "struct $s $o; $o.v = @1; if (@C) $o = $make(x); @T $v = $o.v;" },
  -- Through an address that escaped earlier.
  { top = "static @T *volatile $kept;\nOPAQUE void $set(void) { *$kept = @2; }",
    body = "@T $v; $kept = &$v; $v = @1; if (@C) $set();" },
  { top = "static @T *$kept;\nOPAQUE void $keep(@T *p) { $kept = p; }\nOPAQUE void $set(void) { *$kept = @2; }",
    body = "@T $v; $keep(&$v); $v = @1; $set();" },
  { types = "struct $s { int n; @T *p; };", top = "OPAQUE void $set(struct $s *s) { if (s->n & 2) *s->p = @2; }",
    body = "@T $v = @1; struct $s $o = {x, &$v}; $set(&$o);" },
  { top = "static __thread @T *$kept;\nOPAQUE void $set(void) { *$kept = @2; }",
    body = "@T $v = @1; $kept = &$v; $set();" },
  -- Through an alias.
  { top = "OPAQUE @T *$same(@T *p) { return p; }", body = "@T $v; @T *$p = $same(&$v); $v = @1; *$p = @2; FENCE;" },
  { body = "@T $v = @1; @T $w = @1; @T *$p = @C ? &$v : &$w; *$p = @2;" },
  { body = "@T $v = @1; @T *volatile $p = &$v; if (@C) *$p = @2;" },
  { body = "@T $v = @1; *(@T *)((size_t)&$v ^ zero) = @2;" },
  { body = "@T $v = @1; @T $w; @T *$ps[2] = {&$w, &$v}; *$ps[x & 1] = @2;" },
  -- Through an index.
  { body = "@T $a[4] = {@1, @1, @1, @1}; $a[x & 3] = @2; @T $v = $a[1];" },
  { body = "@T $a[3] = {@1, @1, @1}; $a[zero + 2] = @2; @T $v = $a[2];" },
  { body = "@T $a[8]; $a[2] = @1; for (@T *p = $a; p < $a + (x & 7); p++) *p = @2; @T $v = $a[2];" },
  { body = "@T $a[4] = {@1, @1, @1, @1}; @T *$end = $a + 4; $end[-1 - (int)(x & 1)] = @2; @T $v = $a[2];" },
  { body = "@T $a[2] = {@1, @2}; @T $v = $a[x >> 1 & 1];" },
  -- By bytes, by vectors and by single instructions.
  { body = "@T $v = @1; @T $w = @2; __builtin_memcpy(&$v, &$w, sizeof $v + zero);" },
  { body = "@T $v = @1; @T $w = @2; for (size_t i = zero; i < sizeof $v; i++) ((char *)&$v)[i] = ((char *)&$w)[i];" },
  { types = "struct $s { long a; @T v; long b[2]; };", top = "struct $s $from = {1, @2, {2, 3}};",
    body = "struct $s $o = {0, @1}; ESCAPE(&$o); if (@C) $o = $from; FENCE; @T $v = $o.v;" },
  { types = "struct $s { long a[20]; @T v; long b[20]; };", top = "struct $s $from = {{1}, @2, {2}};",
    body = "struct $s $o; $o.v = @1; ESCAPE(&$o); $o = $from; FENCE; @T $v = $o.v;" },
  { body = "@T $v = @1; ESCAPE(&$v); if (@C) __atomic_exchange_n(&$v, @2, __ATOMIC_SEQ_CST);" },
  { body = "@T $v = @1; ESCAPE(&$v); __sync_bool_compare_and_swap(&$v, @1, @2);" },
  -- In a global.
  { top = "static @T $v = @1;\nOPAQUE void $set(void) { $v = @2; }", body = "if (@C) $set();" },
  { top = "static @T $a[2] = {@1, @1};", body = "$a[x & 1] = @2; FENCE; @T $v = $a[1];" },
  { top = "static @T $v = @1;\n__attribute__((constructor)) static void $start(void) { $v = @2; sink = 1; }" },
  { types = "extern API @T $v; API void $set(@T);", top = "@T $v = @1;", other = "void $set(@T w) { $v = w; }",
    body = "if (@C) $set(@2);" },
  -- Before control comes back by another way.
  { top = "static jump_buffer $back;\nOPAQUE void $leave(void) { _longjmp($back, 1); }",
    body = "@T volatile $w = @1; if (!_setjmp($back)) { $w = @2; $leave(); } @T $v = $w;" },
  { cpp = true, top = "OPAQUE void $set(@T &p, int x) { if (x == 3) { p = @2; throw x; } }",
    body = "@T $v = @1; try { $set($v, x); } catch (int) { r++; }" },
  { cpp = true, types = "struct $s { @T *p; @T w; NI ~$s() { *p = w; } };",
    body = "@T $v = @1; { $s guard = {&$v, @2}; r += @I; }" },
  { cpp = true, body = "@T $v = @1; auto $set = [&]() NI { if (@C) $v = @2; }; $set();" },
}

-- Uses of such a value: its type, its first and second values, and what is done with it.
forms.uses = {
  { type = "@P", first = "@f", second = "@g", body = "r += $v(@A);" },
  { type = "@P", first = "@f", second = "@g", body = "return $v(@A);", is_last = true },
  { top = "static const @P $one[] = {@f, @f}, $two[] = {@g, @h};", type = "const @P *", first = "$one", second = "$two",
    body = "r += $v[x & 1](@A);" },
  { types = "struct $ops { const char *name; @P run; };",
    top = 'static const struct $ops $one = {"a", @f}, $two = {"b", @g};',
    type = "const struct $ops *", first = "&$one", second = "&$two", body = "r += $v->run(@A);" },
  { top = "static const @P $all[] = {@f, @h, @f, @g};", type = "size_t", first = "0", second = "3",
    body = "r += $all[$v](@A);" },
  { type = "size_t", first = "16", second = "2000", body = "{ char b[$v]; b[0] = x; r += use(b); }" },
  { type = "int", first = "8", second = "900", body = "{ int b[$v]; ESCAPE(b); r += @I; }" },
  { type = "size_t", first = "24", second = "5000",
    body = "{ char *b = (char *)__builtin_alloca($v); b[0] = x; r += use(b); }" },
  { top = "static char $text[1200];", type = "char *", first = "$text + 4", second = "$text + 1100",
    body = "{ char b[$v - $text]; b[0] = x; r += use(b); }" },
  { type = "int", first = "1", second = "4",
    body = "switch ($v) { case 0: r += 3; break; case 1: r += @I; break; case 2: sink = r; break; "
      .. "case 3: r ^= sink; case 4: r += @I; break; case 5: sink = x; break; default: __builtin_unreachable(); }" },
  { type = "int", first = "0", second = "1", body = "if ($v) r += @I;" },
}

-- Ways in which a function's address travels to a call.
forms.routes = {
  { types = "struct $s { int n; @P run; };", top = "OPAQUE int $go(struct $s *s, int x) { return s->run(@A) + s->n; }",
    body = "struct $s $o = {1, @C ? @f : @g}; r += $go(&$o, x);" },
  { types = "struct $s { @P a, b; }; struct $t { long n; @P c; };",
    top = "static struct $s $from = {@f, @g};\n"
      .. "OPAQUE void $copy(struct $t *t, struct $s *s, int x) { t->c = x & 1 ? s->a : s->b; }",
    body = "struct $t $o; $copy(&$o, &$from, x); r += $o.c(@A);" },
  { types = "struct $base { int n; @P run; }; struct $derived { int m; @P work; long more; };",
    top = "static struct $derived $o = {1, @f, 2};\nstatic struct $base $b = {1, @g};\n"
      .. "OPAQUE int $go(struct $base *b, int x) { return b->run(@A) + 1; }",
    body = "r += $go(@C ? (struct $base *)&$o : &$b, x);" },
  { types = "struct $base { @P run; }; struct $outer { long n; struct $base inner; @P more; };",
    top = "static struct $outer $o = {1, {@f}, @g};\nOPAQUE int $go(struct $base *b, int x) "
      .. "{ return b->run(@A) + ((struct $outer *)((char *)b - sizeof(long)))->more(@A); }",
    body = "r += $go(&$o.inner, x);" },
  { types = "union $u { void (*any)(void); @P run; size_t bits; void *data; };",
    top = "OPAQUE int $go(union $u *u, int x) { return u->run(@A) + 1; }",
    body = "union $u $o; if (@C) $o.any = (void (*)(void))@f; else if (@C) $o.bits = (size_t)@g; "
      .. "else $o.data = (void *)@h; r += $go(&$o, x);" },
  { top = "OPAQUE int $go(void *p, int x) { return ((@P)p)(@A) + 1; }", body = "r += $go((void *)@f, x);" },
  { types = "struct $s { @P run; };", top = "OPAQUE int $go(void *p, int x) { return ((struct $s *)p)->run(@A); }",
    body = "struct $s $o = {@f}; r += $go(&$o, x);" },
  { top = "OPAQUE int $go(void *p, int x) { return (*(@P *)p)(@A) + 1; }", body = "@P $p = @f; r += $go(&$p, x);" },
  { top = "static void (*$any[])(void) = {(void (*)(void))@f, (void (*)(void))@G};",
    body = "ESCAPE($any); r += ((@P)$any[x & 1])(@A);" },
  { types = "struct $s { @P run; };", top = "struct $s $o = {(@P)@G};", body = "FENCE; r += $o.run(@A);" },
  { top = "static volatile size_t $bits;", body = "$bits = (size_t)@f ^ 0x55; r += ((@P)($bits ^ 0x55))(@A);" },
  { types = "struct $s { @P run; }; struct $t { @P work; };",
    top = "static struct $s $from = {@f};\nstatic struct $t $to = {@g};",
    body = "if (@C) __builtin_memcpy(&$to, &$from, sizeof $to + zero); FENCE; r += $to.work(@A);" },
  { types = "typedef short (*$odd)(long); struct $s { long n; $odd run; }; struct $t { long n; @P work; };",
    top = "static struct $s $from = {1, ($odd)@G};\nstatic struct $t $to = {2, @g};\n"
      .. "OPAQUE void $copy(void *a, void *b, size_t n) { __builtin_memcpy(a, b, n); }",
    body = "if (@C) $copy(&$to, &$from, sizeof $to); r += $to.work(@A);" },
  { types = "typedef short (*$odd)(long); struct $s { long n[3]; $odd run; }; struct $t { @P work; char c; };",
    top = "static struct $s $from = {{1}, ($odd)@G};\nstatic struct $t $to = {@g};\n"
      .. "OPAQUE void $copy(void *a, void *b, size_t n) { __builtin_memcpy(a, b, n); }",
    body = "if (@C) $copy(&$to, &$from.run, sizeof(@P)); r += $to.work(@A);" },
  { types = "typedef short (*$odd)(long); struct $s { long n[2]; $odd run; }; struct $t { char c; @P work; };",
    top = "static struct $s $from = {{1}, ($odd)@G};\nstatic struct $t $to = {1, @g};\n"
      .. "OPAQUE void $copy(void *a) { __builtin_memcpy(&$to.work, (void **)a + 2, sizeof(@P)); }",
    body = "if (@C) $copy(&$from); r += $to.work(@A);" },
  { top = "static @P $all[] = {@f, @g};\nOPAQUE void $put(long i) { $all[i - 3000] = @h; }",
    body = "$put(3000 + (x & 1)); r += $all[x & 1](@A);" },
  { top = "static char $bytes[24];\nOPAQUE void $put(@P p) { __builtin_memcpy($bytes + 3, &p, sizeof p); }\n"
      .. "OPAQUE @P $get(void) { @P p; __builtin_memcpy(&p, $bytes + 3, sizeof p); return p; }",
    body = "$put(@C ? @f : @g); r += $get()(@A);" },
  { types = "struct $s { @P a, b; };", top = "OPAQUE int $go(struct $s s, int x) { return s.b(@A) + s.a(@A); }",
    body = "struct $s $o = {@f, @g}; r += $go($o, x);" },
  { types = "struct $s { @P a, b; };", top = "OPAQUE struct $s $make(void) { struct $s s = {@f, @g}; return s; }",
    body = "struct $s $o = $make(); r += (@C ? $o.a : $o.b)(@A);" },
  { types = "struct $s { @P a, b; };",
    top = "static struct $s $o = {@f, @g};\nOPAQUE void $swap(struct $s *s) { @P t = s->a; s->a = s->b; s->b = t; }",
    body = "$swap(&$o); r += $o.a(@A);" },
  { types = "struct $s { struct $s *next; @P run; };",
    top = "static struct $s *$head;\nOPAQUE void $add(@P p) "
      .. "{ struct $s *s = (struct $s *)__builtin_malloc(sizeof *s); s->next = $head; s->run = p; $head = s; }",
    body = "if (!$head) { $add(@f); $add(@g); } for (struct $s *s = $head; s; s = s->next) r += s->run(@A);" },
  { types = "struct __attribute__((packed)) $s { char id; @P run; };", top = "struct $s $all[] = {{1, @f}, {2, @g}};",
    body = "r += $all[x & 1].run(@A);" },
  { types = "struct $s { const char *name; @P run; int flags; };",
    top = 'static const struct $s $all[] = {{"a", @f, 1}, {"b", @g, 2}, {"c", @h, 0}, {0}};\n'
      .. "static const struct $s *volatile $now;",
    body = "$now = $all + (unsigned)x % 3; r += $now->run(@A);" },
  { top = "static const @P $all[] = {@f, @g, 0};", body = "for (const @P *p = $all + zero; *p; p++) r += (*p)(@A);" },
  { top = "static const @P $all[2][2] = {{@f, @g}, {@h, @f}};", body = "r += $all[x & 1][x >> 1 & 1](@A);" },
  { top = "static const @P $all[] = {@f, @g, @h};", body = "if (x >= 3 && x < 6) r += $all[x - 3](@A);" },
  { top = "static const unsigned char $kind[] = {0, 2, 1, 2};\nstatic const @P $all[] = {@f, @g, @h};",
    body = "r += $all[$kind[x & 3]](@A);" },
  { top = '__attribute__((used, retain, section("$set"))) static const @P $one = @f, $two = @g;\n'
      .. 'C_NAME HIDDEN const @P __start_$set[], __stop_$set[];',
    body = "for (const @P *p = __start_$set; p < __stop_$set; p++) r += (*p)(@A);" },
  { top = "static __thread @P $p = @f;", body = "if (@C) $p = @g; FENCE; r += $p(@A);" },
  { top = "static NI int $go(@P p, int x) { return p(@A) + 1; }\n"
      .. "static NI int $pass(int x, @P p) { return $go(p, x); }",
    body = "r += $go(@f, x) + $pass(x, @g);" },
  { top = "static NI int $go(@P p, int x) { return p(@A) + 1; }\nstatic int (*volatile $by)(@P, int) = $go;",
    body = "r += $go(@f, x) + $by(@g, x);" },
  { top = "OPAQUE @P $choose(int x) { return x & 1 ? @f : @g; }", body = "r += $choose(x)(@A);" },
  { top = "OPAQUE int $go(int x, ...) { __builtin_va_list a; __builtin_va_start(a, x); "
      .. "@P p = __builtin_va_arg(a, @P); __builtin_va_end(a); return p(@A); }",
    body = "r += $go(x, @f);" },
  { types = "API int $go(@P, int);", other = "int $go(@P p, int x) { return p(@A) + 1; }", body = "r += $go(@f, x);" },
  { types = "struct $s { @P run; }; API void $fill(struct $s *, void *);",
    other = "void $fill(struct $s *s, void *p) { s->run = (@P)p; }",
    body = "struct $s $o = {@f}; if (@C) $fill(&$o, (void *)@g); r += $o.run(@A);" },
  { types = "API int $go(int); API int $hook(int);", other = "int $go(int x) { return $hook(x) + 1; }",
    top = "int $hook(int x) { return @I; }", body = "r += $go(x);" },
  { top = "static int $compare(const void *a, const void *b) { int x = *(const int *)a; return @I + 1; }",
    body = "int $a[2] = {x, 1}; qsort($a, 2, sizeof *$a, $compare);" },
  { top = "static int $once;\nstatic void $run(void) { int x = sink & 7; sink = @I; }",
    body = "pthread_once(&$once, $run);" },
  { top = "static int $done;\nstatic void $run(void) { int x = sink & 7; sink = @I; }",
    body = "if (!$done++) atexit($run);" },
  { top = "static int (*volatile $import)(int) = abs;", body = "r += $import(x);" },

  { cpp = true,
    types = "struct $a { virtual int run(int) = 0; virtual int more(int x) { return x; } };",
    top = "struct $b : $a { int run(int x) { return @I; } };\n"
      .. "struct $c : $b { int run(int x) { return @I + 1; } int more(int x) { return @I; } };\n"
      .. "OPAQUE int $go($a *a, int x) { return a->run(x) + a->more(x); }",
    body = "$b $one; $c $two; r += $go(@C ? &$one : &$two, x);" },
  { cpp = true,
    top = "struct $a { long n; virtual int left(int x) { return x; } };\n"
      .. "struct $b { virtual int right(int x) { return @I; } virtual ~$b() {} };\n"
      .. "struct $c : $a, $b { int right(int x) { return @I + 1; } ~$c() { int x = sink & 7; sink = @I; } };\n"
      .. "OPAQUE int $go($b *b, int x) { int r = b->right(x); delete b; return r; }",
    body = "r += $go(@C ? new $c : new $b, x);" },
  { cpp = true,
    top = "struct $a { virtual int run(int x) { return x; } };\nOPAQUE int $go($a *a, int x) { return a->run(x); }\n"
      .. "struct $b : virtual $a { NI $b(int x) { sink = $go(this, x); } int run(int x) { return @I; } };\n"
      .. "struct $c : virtual $a { long n; };\n"
      .. "struct $d : $c, $b { $d(int x) : $b(x) {} int run(int x) { return @I + 2; } };",
    body = "$d $o(x); r += $go(&$o, x);" },
  { cpp = true,
    top = "struct $a { int plain(int x) { return @I; } virtual int run(int x) { return x; } };\n"
      .. "struct $b : $a { int run(int x) { return @I; } };\n"
      .. "OPAQUE int $go($a *a, int ($a::*m)(int), int x) { return (a->*m)(x) + 1; }",
    body = "$b $o; r += $go(&$o, @C ? &$a::plain : &$a::run, x);" },
  { cpp = true,
    top = "struct $erased { void *self; int (*call)(void *, int);\n"
      .. "  template <class F> $erased(F &f) : self(&f), call([](void *p, int x) { return (*(F *)p)(x); }) {} };\n"
      .. "OPAQUE int $go(const $erased &f, int x) { return f.call(f.self, x) + 1; }",
    body = "auto $closure = [&](int x) { return r + @I; }; r += $go($erased($closure), x);" },
  { cpp = true, types = "struct $a { virtual int run(int) = 0; }; API int $go($a *, int);",
    other = "int $go($a *a, int x) { return a->run(x) + 1; }",
    top = "namespace { struct $b : $a { int run(int x) { return @I; } }; }", body = "$b $o; r += $go(&$o, x);" },
  { cpp = true, top = "struct $s { int n; $s(int x) : n(@I) {} ~$s() { int x = n & 7; sink = @I; } };",
    body = "static $s $o(x); r += $o.n;" },
}

-- Control flow and frames that have a bound.
forms.plain = {
  { body = "r += @I;" },
  { body = "r += @f(@A);" },
  { body = "if (@C) r += @I; else r -= @f(@A);" },
  { body = "return @f(@A);", is_last = true },
  { body = "if (@C) return @I;" },
  { body = "for (int i = 0; i < (x & 1) + 1; i++) r += @I;" },
  { top = "__attribute__((cold, noinline)) static int $rare(int x) { return @I; }",
    body = "if (__builtin_expect(x == 5, 0)) { char b[@N]; ESCAPE(b); r += $rare(x) + @I; }" },
  { body = "switch (x) { case 0: r += @I; break; case 1: sink = 2; break; case 2: r *= 3; case 3: r += @I; break; "
      .. "case 5: return @I; case 6: sink = r; break; case 7: r ^= sink; }" },
  { body = "switch ((unsigned char)(x + 'a')) { case 'a': sink++; break; case 'b': sink--; break; case 'c': r++; "
      .. "case 'd': r += @I; break; case 'f': r += @I; break; case 'g': r -= sink; break; case 'z': sink = x; }" },
  { body = "switch (x & 7) { case 0: sink = r; break; case 1: sink++; break; case 2: r++; break; case 3: r += @I; "
      .. "case 4: r ^= sink; break; case 5: sink--; break; case 6: r += @I; break; case 7: sink = 1; }" },
  { body = "for (long i = x - 3; i < x - 1; i++) switch (i) { case -3: sink = 1; continue; case -1: r++; break; "
      .. "case 0: r += @I; break; case 1: sink += 2; break; case 2: sink ^= r; break; case 4: r += @I; }" },
  { body = "{ static void *const to[] = {&&$a, &&$b, &&$c}; goto *to[(unsigned)x % 3]; "
      .. "$a: r += @I; goto $c; $b: r += @I; $c: sink = r; }" },
  { body = "{ static const int to[] = {(int)((char *)&&$a - (char *)&&$c), (int)((char *)&&$b - (char *)&&$c)}; "
      .. "int n = x & 3; goto *((char *)&&$c + to[n & 1]); $a: r += @I; goto $c; "
      .. "$b: r += @I; if (n--) goto *((char *)&&$c + to[n & 1]); $c: sink = r; }" },
  { body = "{ void *volatile to = @C ? &&$a : &&$b; goto *to; $a: r += @I; $b: sink = r; }" },
  { body = "{ char b[(x & 7) * 40 + 1]; b[0] = x; r += use(b) + @I; }" },
  { body = "{ unsigned n = x * 150 + 1; if (n > 600) n = 600; char b[n]; b[0] = x; r += use(b); }" },
  { body = "{ char b[(unsigned char)(x * 37) + 1]; b[0] = x; r += use(b); }" },
  { body = "if (@C) { char *b = (char *)__builtin_alloca(@N); b[0] = x; r += use(b); }" },
  { body = "{ char b[@N] __attribute__((aligned(64))); b[0] = x; r += use(b) + @I; }" },
  { types = "struct $s { int a[37]; };", top = "OPAQUE int $take(struct $s s, int x) { return s.a[x & 1] + @I; }",
    body = "struct $s $o; $o.a[0] = $o.a[1] = x; r += $take($o, x);" },
  { top = "OPAQUE int $sum(int x, ...) { __builtin_va_list a; __builtin_va_start(a, x); "
      .. "x += __builtin_va_arg(a, double) > 1; __builtin_va_end(a); return @I; }",
    body = "r += $sum(x, 1.5, 2L, 3, 4, 5, 6, 7, 8);" },
  { top = "static NI void $drop(int *p) { int x = *p; sink = @I; }",
    body = "{ int held __attribute__((cleanup($drop))) = x; r += @I; }" },
  { types = "API int $far(int);", other = "int $far(int x) { char b[@N]; b[0] = x; return use(b) + 1; }",
    body = "r += $far(x);" },
  { types = "API int $weak(int); API int $go(int);", needs_unit = true,
    other = "__attribute__((weak)) int $weak(int x) { return x; }\nint $go(int x) { return $weak(x) + 1; }",
    top = "int $weak(int x) { return @I + 1; }", body = "r += $go(x);" },
}

-- Control flow and frames that may have none.
forms.wild = {
  { body = "{ char b[x * 300 + 1]; b[0] = x; r += use(b); }" },
  { body = "for (int i = 0; i <= (x & 3); i++) { char *b = (char *)__builtin_alloca(@N); b[0] = x; r += use(b); }" },
  { top = "OPAQUE int $work(unsigned n, int step) { if (!n) n = 512; if (n > 4096) return -1; "
      .. "volatile char b[n * step]; b[0] = 1; return b[0]; }",
    body = "r += $work(x * 270, 2);" },
  { body = "{ int n = 8; sscanf(\"1500\", \"%d\", &n); char b[n]; b[0] = x; r += use(b); }" },
  { body = "{ static char text[] = \"0000000000000000000000000000000001\"; char *end = text; strtol(text, &end, 10); "
      .. "char b[(end - text) * 50 + 1]; b[0] = x; r += use(b); }" },
  { top = "static NI int $again(int x) { char b[@N]; ESCAPE(b); return x > 1 ? $again(x - 2) * 2 + use(b) : @I; }",
    body = "r += $again(x & 7);" },
  { body = "r += getppid() < 0;" },
  { top = "static jump_buffer $back;\n"
      .. "__attribute__((noreturn, noinline)) static void $fail(int x) { sink = @I; _longjmp($back, 1); }",
    body = "if (_setjmp($back)) r += @I; else if (@C) $fail(x);" },
  { top = "static void *$back[5];\nOPAQUE void $fail(void) { __builtin_longjmp($back, 1); }\n"
      .. "OPAQUE int $try(volatile int y) { if (__builtin_setjmp($back)) { int x = y; return @I; } "
      .. "$fail(); return 0; }",
    body = "r += $try(x);", compiler = "gcc" },
  { top = "static int $fast(int x) { return @I + 1; }\n"
      .. 'C_BEGIN __attribute__((used)) static void *$resolve(void) { return (void *)$fast; } C_END\n'
      .. 'int $chosen(int) __attribute__((ifunc("$resolve")));',
    body = "r += $chosen(x);", compiler = "gcc" },
  { top = "__attribute__((destructor)) static void $last(void) { int x = sink & 7; sink = @I; }" },
  { cpp = true, top = "OPAQUE int $risk(int x) { if (x == 3) throw x; return @I; }",
    body = "try { r += $risk(x); } catch (long) { r++; } catch (int) { char b[@N]; ESCAPE(b); r += @I; }" },
  { cpp = true,
    top = "struct $guard { int x; NI ~$guard() { sink = @I; } };\nOPAQUE void $fail(int x) { if (x == 5) throw 1.5; }\n"
      .. "OPAQUE void $hold(int x) { $guard g = {x}; $fail(x); }",
    body = "try { try { $hold(x); } catch (...) { r += @I; throw; } } catch (double) { r += @I; }" },
}

return forms
