import arch_hdr;
import shapes;

sp const τ⁻¹ = 1 / 6.28;
wv const NEXT = {0x9249, 0x0940};
wv words[] = {{1, 2}, {3, 4}, 5};
typedef sp ℝ²[2];
typedef struct {
    union { u32 whole; xp part[2]; };
    struct point corner[2];
} box;

ℝ² v⃗′[k=LATER] bank(2);
xp const LATER = 3;
xp grid[r=2][2] = {1, 2, 3};
xp const table[] = {{7}, 8};
box first = {9, {{0.5, 1}}}, second;
u16 clock[3] address(CE_TSC_ADDR);
sp flat[6] address(&v⃗′);
xp started = clock[0];
xp in[2], sp, control, forall;

main {
    box third = first;
    xp const twice = 2 * started;
    second.corner[1] ← third.corner[0];
    second.part[1] = twice;
    second = {.corner = {{.y = 2}}};
    if (twice) return;
    flat.base += 2;
    ∀i ∈ [0, 2) ∀j in [0, 1) in[i] = j;
    sp = (sp)control + forall * 2:sp;
}
