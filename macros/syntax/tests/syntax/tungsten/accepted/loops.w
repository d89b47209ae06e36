xp n;
sp a[4][4], y[4], acc;
let i ∈ [0, 4), j ∈ [0, i);
let k in [1..n];
let always in [0, ∞);

∀i ∀j a[i][j] ← 1;
{
    // A range's bounds mean what they did at its `let`.
    sp n = 2;
    ∀k y[k] = n;
}
∀i ∀k y[i] = ∑ a[i][k] * y[k];
[[dot.state(on), dot.load(off)]]
forall i forall k { acc = sumof a[i][k]; }
∀i acc += ∑ y[i];
parallel i in [0..2] { y[i] = 0; }
while (n < 3) { if (n) break; else continue; }
forever { }

iterator down = ∀always ∀i y[3 - i];
stream source;
socket rx [[dir=in, id=3]], tx [[dir=out]];
u64 choices[2];
choices[0] = rx;
choices[1] = down;
source = choices[n];
reset down;
down.len = 2;
#pragma uthread enable off
∀i wv:tx[] ← down[];
[[uthread.enable(on)]] down[] = (sp)(source[]) * 2;

#pragma teardown on
{ n = 0; }
