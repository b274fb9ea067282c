// A vtable of 32-bit offsets, which need no relocations.
// build: clang++ -O2 -fexperimental-relative-c++-abi-vtables -fno-rtti {src} -o {out}
// expect: reaches main Square::sides
// expect: live Square::area
// expect: live Square::sides
struct Shape {
    virtual int area() = 0;
    virtual int sides() = 0;
};
struct Square : Shape {
    int area() override;
    int sides() override;
};
int Square::area() { return 9; }
int Square::sides() { return 4; }
Square square;
Shape *volatile shape = &square;
int main() { return shape->sides() - 4; }
