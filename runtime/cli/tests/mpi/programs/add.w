xp param H, N;
socket link;
xp row[1] address(0x7c45);
xp own[n=N];
xp sum[n=N];
xp silent[1];
xp divisor[1] = {1};
xp spins[1];
struct { xp low; xp high; } pair[n=2];

let k in [0..N];
forall k sum[k] <- own[k] + row[0];
if (row[0] > 0) forall k sum[k] <+- link[];
if (row[0] + 1 < H && silent[0] == 0) forall k link[] <- sum[k];
pair[1].low <- pair[1].high + sum[0] / divisor[0];
print("row {} has {}", row[0], sum[0]);
while (spins[0] != 0) sum[0] <- sum[0] + 1;
