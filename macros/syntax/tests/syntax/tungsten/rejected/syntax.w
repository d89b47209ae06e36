// syntax: a missing semicolon
xp x = 1
x = 2;
// syntax: a loop from C
xp a[4];
for (xp i = 0; i < 4; i++) { a[i] = i; }
// syntax: do and while
xp n;
do { n++; } while (n < 3);
// syntax: a function from C
sp half(sp x) { return x / 2; }
sp y = half(1);
// syntax: main from C
int main() { return 0; }
// syntax: a macro
#define N 8
xp a[N];
// syntax: a pointer
function clear(sp *a) { a[0] = 0; }
// syntax: a qualifier first
const xp N = 4;
xp a[N];
// syntax: a parameter without a type
param N;
xp a[N];
// syntax: a closed range
xp a[4];
∀i in [0, 3] a[i] = 0;
// syntax: a range without brackets
xp a[4];
forall i in 0..4 { a[i] = 0; }
// syntax: an arrow in a condition
xp x;
if (x<-1) x = 0; else x = 1;
// syntax: an assignment in a condition
xp x;
while (x = 1) { x = 0; }
// syntax: a suffix
sp x = 1.5f;
// syntax: a leading zero
xp x = 010;
// syntax: a pasted minus
xp x = −1;
// syntax: two indices in one bracket
xp a[2][2];
a[0, 1] = 1;
// syntax: an open list
xp a[2] = {1, 2;
a[0] = 1;
// syntax: an open block
main {
    xp x;
// syntax: a spare brace
xp x; }
// syntax: an open comment
xp x = /* one
// syntax: an open string
print("x);
xp x;
// syntax: a misspelt keyword
xp a, b;
paralel { a = 1; b = 2; }
// syntax: an else without an if
xp x;
if (x) x = 1; x = 2; else x = 3;
// syntax: a struct without its semicolon
struct pair { xp a, b; }
struct pair p;
// syntax: a broken member
struct pair { xp a b; } p;
p.a = 1;
// syntax: let as in Rust
let x = 3;
// syntax: a late import
main { import shapes; }
// source-file: a missing module
import nowhere;
helper();
// syntax: an enumeration
enum { IDLE, BUSY };
xp state = IDLE;
// syntax: a semicolon under an if
xp x;
if (x); { x = 1; }
// syntax: a main that nothing calls
function main() { }
