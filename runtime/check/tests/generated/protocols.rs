//! Small protocols between a sender, a receiver and a third PE.
//!
//! In their text, `$f` and `$g` are sockets from the sender to the receiver, `$h` is a second one on the color of
//! `$f`, `$r` leads back, and `$m` is a bank's. Any other `$name` is the protocol's own. `$N` and `$K` are counts and
//! `$T` is a type. `data` is the host's. Declarations come before a first `%%`, and what must end the kernel after a
//! second. `«a¦b»` is a free choice, and `‹right¦wrong›` a place for a mistake.

pub struct Protocol {
    pub parts: [&'static str; 3],
    /// Each PE's rule for `$f`, if not the plain one. The sender is then between the other two.
    pub rules: Option<[&'static str; 3]>,
    /// Whether a program can have only one such, once, on its main threads.
    pub is_alone: bool,
}

const fn pair(sender: &'static str, receiver: &'static str) -> Protocol {
    Protocol { parts: [sender, receiver, ""], rules: None, is_alone: false }
}

const fn alone(protocol: Protocol) -> Protocol {
    Protocol { is_alone: true, ..protocol }
}

const fn messages(sender: &'static str, receiver: &'static str) -> Protocol {
    Protocol { parts: [sender, receiver, sender], rules: None, is_alone: true }
}

const fn routed(parts: [&'static str; 3], rules: [&'static str; 3]) -> Protocol {
    Protocol { parts, rules: Some(rules), is_alone: true }
}

const TAKE: &str = "BUSY $T v[‹$N¦$N - 1 + ($N == 1)›]; «forall i in [0..$N] v[i] <- $f[];¦forall i in [0..$N] { $T x = $f[]; if (x > v[0]) v[0] = x; }»";
const TAKE_K: &str = "BUSY xp v[8]; forall i in [0..$K] v[i] <- $f[];";
const TAKE_COUNTED: &str =
    "xp v[8]; xp k = $f[]; «forall i in [0..k] v[i] <- $f[];¦while (k > 0) { v[0] <- $f[]; k -= 1; }»";

pub const PROTOCOLS: &[Protocol] = &[
    // Streams, in several forms of loop.
    pair(
        "BUSY ‹$T¦sp¦xp› v[80]; «forall i in [0..$N ‹¦+ 1¦- 1›] $f[] <- v[i];¦xp n = $N; while (n > ‹0¦1›) { n -= 1; $f[] <- v[n]; }¦forall i in [0..80] { if (i == $N ‹¦+ 1›) break; $f[] <- v[i]; }»",
        TAKE,
    ),
    pair(
        "$T v[80]; ‹parallel¦serial› { forall i in [0..$N] $f[] <- v[i]; { $T w[80]; forall i in [0..$N] w[i] <- $r[]; } }",
        "$T v[80]; «parallel¦serial» { forall i in [0..$N] $r[] <- v[i]; { $T w[80]; forall i in [0..$N ‹¦+ 1›] w[i] <- $f[]; } }",
    ),
    pair(
        "xp v[80]; forall i in [0..$K] { $f[] <- i; v[i] <- $r[]; }",
        "‹forall i in [0..$K] { xp x = $f[]; $r[] <- x; }¦forall i in [0..$K] $r[] <- (xp)$f[];›",
    ),
    // Long vectors, which pass by counting: in parts, through a core, to two receivers, and past a switch.
    pair(
        "$T v[120]; BUSY forall i in [0..$N + 40] $f[] <- v[i]; BUSY ‹$T¦sp¦xp› w[50]; forall i in [0..‹50¦49¦48›] $f[] <- w[i];",
        "BUSY $T v[170]; forall i in [0..$K * 17] v[i] <- $f[]; BUSY forall i in [0..$N + 90 - $K * 17 ‹¦+ 1¦- 2›] v[i] <- $f[];",
    ),
    pair(
        "$T v[160], w[160]; ‹parallel¦serial› { { BUSY forall i in [0..2 * $N + 20] $f[] <- v[i]; } { BUSY forall i in [0..2 * $N + ‹20¦21¦18›] w[i] <- $r[]; } }",
        "BUSY $T v[162]; forall i in [0..2 * $N + ‹20¦22¦19›] $r[] <- «($T)$f[]¦$f[] + v[i]¦‹($T)$f[]¦(sp)($T)$f[]¦(xp)($T)$f[]›»;",
    ),
    routed(
        [
            "BUSY $T v[120]; forall i in [0..$N + 50] $f[] <- v[i]; xp x = $r[];",
            "BUSY $T v[120]; ‹¦$r[] <- 1;› forall i in [0..$N + ‹50¦51¦10›] v[i] <- $f[]; ‹$r[] <- 1;¦›",
            "BUSY $T v[120]; forall i in [0..$N + ‹50¦48¦2›] v[i] <- $f[];",
        ],
        ["C>LR", "$BACK>C", "$ON>C"],
    ),
    routed(
        [
            "sp v[120]; forall i in [0..$N + 40] $f[] <- v[i]; ‹$f[] <- control(0x01400000);¦› forall i in [0..60] $f[] <- v[i];",
            "BUSY sp v[180]; forall i in [0..$N + ‹40¦100¦60›] v[i] <- $f[];",
            "BUSY sp v[60]; forall i in [0..‹60¦40›] v[i] <- $f[];",
        ],
        ["C>$ON ; C>$BACK", "$BACK>C", "$ON>C"],
    ),
    // Branches and counts that follow the host's data.
    pair(
        "forall i in [0..$K] if (data[i] > 2) $f[] <- data[i]; else ‹$f[] <- -data[i];¦{}¦{ $f[] <- i; $f[] <- i; }›",
        TAKE_K,
    ),
    pair(
        "xp k = ‹«min(max(data[0], 0), 7)¦data[0] & 7¦data[0] > 2 ? 5 : 1»¦max(data[0], 0)¦data[0] & 15›; $f[] <- k; forall i in [0..k ‹¦+ 1¦& 3›] $f[] <- i;",
        TAKE_COUNTED,
    ),
    pair(
        "xp k = data[1]; if (k > 7) k = 7; $f[] <- k; forall i in [0..‹k¦data[1] & 7¦data[2] & 1›] $f[] <- i;",
        TAKE_COUNTED,
    ),
    pair(
        "xp d = data[0]; $f[] <- d; if (d «<¦==¦>=» 2) $g[] <- 1; if (d > 3) { xp x = $r[]; }",
        "xp d = $f[]; xp x; if (d «<¦<¦<¦==» 2) x <- $g[]; if (d > ‹3¦4›) $r[] <- x;",
    ),
    pair(
        "forall i in [0..$K] $f[] <- «data[data[i] ‹& 7¦& 15›]¦i / (data[i] ‹| 1¦| 0›)¦i % (1 + (data[i] ‹& 3¦& ~1›))»;",
        TAKE_K,
    ),
    pair(
        "xp const sizes[4] = {1, 2, 3, ‹4¦5›}; xp k = data[0] & 3; $g[] <- k; forall i in [0..sizes[k]] $f[] <- i;",
        "xp k = $g[]; xp x; forall i in [0..k + 1] x <- $f[];",
    ),
    pair(
        "sp error = data[0] & 7; forever { error = error * 0.5; $f[] <- error; if (error < 0.5) break; ‹¦if (error > 2.0) continue;› xp x = $r[]; }",
        "forever { sp error = $f[]; if (error ‹<¦<=› 0.5) break; $r[] <- 1; }",
    ),
    // Memory that is reached under other names.
    pair("forall i in [0..4] data[‹(u2)i¦(u1)i›] = $K; forall i in [0..data[3] & 7] $f[] <- i;", TAKE_K),
    pair(
        "union { xp small; u32 wide; xp all[4]; } u; u.all[1] = data[0] & 3; ‹u.wide = (u32)$K << 16;¦u.small = $K;› forall i in [0..u.all[1]] $f[] <- i;",
        TAKE_K,
    ),
    pair(
        "xp $t[2], $w[1]; %% $t[0] = $K; $t[1] = $K; $w.base = $t.base + ‹1¦0¦(data[1] & 1)›; «$w[0] = data[0] & 3;¦forall i in [0..1 + (data[2] & 1)] $w[0] += 1;» forall i in [0..$t[0]] $f[] <- i;",
        TAKE_K,
    ),
    pair(
        "xp $t[2]; xp $same address(&$t); function $set(xp v[], xp at) { v[at] = data[0] & 3; } %% $same = $K; $set($t, ‹1¦0›); forall i in [0..$same] $f[] <- i;",
        TAKE_K,
    ),
    pair(
        "xp t[4] = {0}; forall i in [0..4] if (data[i] > 3) t[i & ‹1¦3›] += 1; forall i in [0..$K + t[2]] $f[] <- i;",
        TAKE_K,
    ),
    pair(
        "xp $t[2], $u[2], $w[1]; %% xp one = $t.base, other = $u.base, n[1] = {$K}; $t[1] = $K; forall turn in [0..«2¦3¦data[1] & 3»] { $w.base = one; $w[0] = data[0] & 3; xp old = one; one = ‹other¦other¦$t.base + 1¦n.base›; other = old; ‹¦xp via[1]; via.base = n.base - «1¦2¦3»; via[0] = $t.base + 1;› } forall i in [0..«$t[1]¦n[0]»] $f[] <- i;",
        TAKE_K,
    ),
    // Walks, streams, FIFOs, filters and `until`.
    pair(
        "xp v[8]; iterator w = forall a in [0..$K ‹¦- 1¦+ (data[0] & 1) - 1›] v[a]; forall i in [0..$K] $f[] <- w[];",
        TAKE_K,
    ),
    pair(
        "forall i in [0..$K] $f[] <- 1.0;",
        "sp v[8], x; iterator w = forall a in [0..8] v[a]; stream s; ‹s = $f;¦if (data[0] > 1) s = $f; else s = w;› forall i in [0..$K] x <- s[];",
    ),
    pair(
        "xp room[«2¦4»]; xp fifo q = {.mem = room}; ‹parallel¦serial› { forall i in [0..$K] q[] <- i; ‹forall i in [0..$K]¦until empty› $f[] <- q[]; }",
        TAKE_K,
    ),
    pair(
        "forall i in [0..data[0] & 7] $f[] <- 1.0; ‹$f[] <- control(0x10000);¦if (data[1]) $f[] <- control(0x10000);›",
        "sp v[8]; i in [0..8] until control v[i] <- $f[]; ‹u32 end = (u32)$f[];¦›",
    ),
    alone(pair(
        "forall i in [0..3 * $K] $f[] <- 1.0;",
        "filter $every[counter] = {.limit = ‹2¦1¦3›, .maxpass = 0, .socket = $f}; %% sp x; forall i in [0..$K] x <- $f[];",
    )),
    // Threads that share a variable or a color.
    pair(
        "xp n = 0; lock l; parallel { { BUSY n = $K; signal l; } { ‹wait l;¦BUSY› forall i in [0..n] $f[] <- i; } { xp x = $r[]; } }",
        "$r[] <- 1; xp x; forall i in [0..$K] x <- $f[];",
    ),
    pair(
        "BUSY $f[] <- 1; $f[] <- $K; forall i in [0..$K] $g[] <- i;",
        "xp a, b, x; lock l; parallel { { BUSY a <- $f[]; signal l; } { ‹wait l;¦BUSY› b <- $f[]; } } forall i in [0..b] x <- $g[];",
    ),
    pair(
        "parallel { { BUSY $f[] <- 1; } { BUSY $f[] <- ‹1¦2›; } } $g[] <- 1;",
        "xp a = $f[]; xp b = $f[]; forall i in [0..a] b <- $g[];",
    ),
    pair(
        "xp $done; %% $done = 0; parallel { { xp x = $r[]; $done = 1; } { $f[] <- 1; while (!$done) {} $f[] <- 2; } }",
        "xp x = $f[]; ‹¦x <- $f[];› BUSY $r[] <- x; x <- $f[];",
    ),
    pair(
        "sp v[12]; xp at = «6¦(data[0] & 1) + 6» ‹¦- 6›; v[0] = $K; parallel { { BUSY forall i in [0..4] v[at + i] <- $r[]; } { BUSY forall i in [0..(xp)v[0] & 7] $f[] <- i; } }",
        "forall i in [0..4] $r[] <- 5.0; xp x; forall i in [0..$K] x <- $f[];",
    ),
    // Handlers.
    alone(pair(
        "forall i in [0..$K] $f[] <- $put(i, data[i]); ‹$f[] <- $stop();¦if (data[0]) $f[] <- $stop();› xp x = $r[];",
        "xp total = 0; forever dispatch($f) { $put(xp i, xp v) { total += v; } $stop() { break; } } $r[] <- total;",
    )),
    alone(pair(
        "«serial¦parallel» { { BUSY $g[] <- $ask(); } { BUSY ‹xp x = $r[]; $f[] <- $put();¦$f[] <- $put(); xp x = $r[];› $f[] <- x; } }",
        "BUSY xp o; parallel { dispatch($f) { $put() { o <- $f[]; } } dispatch($g) { $ask() { $r[] <- 1; } } }",
    )),
    alone(pair(
        "parallel { { BUSY forall i in [0..$K] $f[] <- $one(); } { BUSY forall i in [0..$K] $g[] <- $two(); } } xp x = $r[];",
        "xp $seen = 0; %% %% parallel { forever dispatch($f) { $one() { $seen += 1; if ($seen == 2 * $K) $r[] <- 1; } } forever dispatch($g) { $two() { $seen += 1; ‹if ($seen == 2 * $K) $r[] <- 1;¦› } } }",
    )),
    alone(pair(
        "forall i in [0..6] $f[] <- wavelet((xp)(‹i¦i + (data[0] & 1)›), data[i]); xp x = $r[];",
        "filter $low[range] = {.min = 0, .max = 3}; xp $n = 0; %% %% forever dispatch($f) { wavelet(xp i, xp v) with $low(i) { $n += 1; if ($n == 3) $r[] <- v; } }",
    )),
    // Endless loops.
    alone(pair(
        "%% %% ‹$f[] <- (xp)($K + 2);¦› forever { xp x = $r[]; if (x > 0) $f[] <- x - 1; }",
        "%% %% forever { xp x = $f[]; if (x > 0) $r[] <- x - 1; ‹¦x <- $g[];› }",
    )),
    alone(pair(
        "%% %% $T v[4]; forever { forall i in [0..$K] $f[] <- v[i]; xp x = $r[]; }",
        "%% %% $T v[5]; forever { forall i in [0..$K ‹¦+ 1¦- 1›] v[i] <- $f[]; $r[] <- 1; }",
    )),
    alone(pair(
        "forall i in [0..2 * $K ‹¦+ 1›] $f[] <- 1.0;",
        "%% %% sp v[2]; forever forall i in [0..2] v[i] <- $f[];",
    )),
    alone(pair(
        "forall i in [0..$N] $f[] <- 1.0; sp x = $r[];",
        "sp $room[4]; sp fifo $q = {.mem = $room}; %% i in [0..] $q[] <- $f[]; sp x; forall i in [0..$N ‹¦+ 1¦- ($N > 9) * 9›] x <- $q[]; $r[] <- x;",
    )),
    // Switches, several queues on a color, and registers.
    routed(
        [
            "BUSY forall i in [0..$K] $f[] <- 1.0; ‹flip $f[];¦›",
            "sp x; forall i in [0..2 * $K] x <- $f[];",
            "BUSY forall i in [0..$K] $f[] <- 1.0;",
        ],
        ["C>$ON ; $BACK>$ON", "$BACK>C", "C>$ON"],
    ),
    routed(
        [
            "socket $f [[oq=2]], $h [[oq=1]]; %% u32 v[80]; forall i in [0..$N] $f[] <- v[i]; ‹xp x = $r[];¦› $h[] <- control(0x01400000);",
            "BUSY u32 v[80]; forall i in [0..$N] v[i] <- $f[]; ‹$r[] <- 1;¦›",
            "",
        ],
        ["C>$ON ; $BACK>$ON", "$BACK>C", ""],
    ),
    routed(
        [
            "BUSY forall i in [0..$N] $f[] <- 1.0; $g[] <- 1;",
            "xp $route address($ROUTE); %% BUSY $route = ‹$OPEN¦0x50¦data[0] > 1 ? $OPEN : 0x50›; sp x; ‹¦$route = 0x8000;› forall i in [0..$N] x <- $f[]; xp y = $g[]; «¦$route = 0x8000;»",
            "",
        ],
        ["C>$ON", "", ""],
    ),
    routed(
        [
            "$f[] <- 1.0; ‹xp x = $r[];¦BUSY› $f[] <- 2.0; ‹¦xp y = $r[];›",
            "xp $route address($ROUTE); %% sp x = $f[]; BUSY $route = $OPEN & 0xe0; $r[] <- 1;",
            "",
        ],
        ["C>$ON", "$BACK>C", ""],
    ),
    routed(
        [
            "xp $route address($ROUTE); xp $saved = 0; %% $saved = $route; $f[] <- 1.0; $f[] <- control(0x01c00000); «BUSY¦» ‹¦$route = $saved;› $f[] <- 2.0; %%\n#pragma teardown on\n{ ‹$route = $saved;¦› }",
            "xp $route address($ROUTE); %% sp x = $f[]; ‹[[uthread.enable(on)]]¦› x <- $f[]; %%\n#pragma teardown on\n{ $route = $OPEN; }",
            "",
        ],
        ["C>$ON", "$BACK>C", ""],
    ),
    routed(
        [
            "xp $color address(0x7b80); socket $f [[oq=0]]; %% forall i in [0..$K] $f[] <- 1.0; ‹xp x = $r[];¦BUSY› $color = $G << 4; $f[] <- 2.0;",
            "BUSY sp x; forall i in [0..$K] x <- $f[]; ‹$r[] <- 1;¦› x <- $g[];",
            "",
        ],
        ["C>$ON", "$BACK>C", ""],
    ),
    // Addressed messages from two senders.
    messages(
        "BUSY forall i in [0..$K] { $m[] <- (u32)$TO << 20 | 1; $m[] <- (u32)data[i]; }",
        "u32 v[20]; «forall i in [0..4 * $K ‹¦+ 2¦- 2›] v[i] <- $m[];¦forall i in [0..2 * $K] { u32 h = $m[]; forall j in [0..h & 31] v[j] <- $m[]; }»",
    ),
    messages(
        "BUSY forall i in [0..«$K¦data[0] & 1»] { $m[] <- (u32)$TO << 20 | 1; $m[] <- 7:u32; } $m[] <- (u32)$TO << 20; ‹¦{ $m[] <- (u32)$TO << 20 | 1; $m[] <- 7:u32; }›",
        "xp active = ‹2¦1¦3›; u32 total = 0; while (active > 0) { u32 h = $m[]; if ((h & 31) == 0) active -= 1; else total += (u32)$m[]; }",
    ),
    messages(
        "xp $x[1] address(0x7c46); %% BUSY $m[] <- (u32)$TO << 20 | 1; $m[] <- (u32)$x[0];",
        "xp first = -1, last; forall i in [0..2] { u32 h = $m[]; last = (u32)$m[]; if (first < 0) first = last; } if (‹first == last¦first > last¦last == 1›) last <- $f[];",
    ),
    messages(
        "BUSY $m[] <- (u32)(‹$TO¦5¦data[0] & 3›) << 20 | 2; $m[] <- 1:u32; ‹$m[] <- 2:u32;¦›",
        "xp sum = 0; forall i in [0..2] { u32 h = $m[]; forall j in [0..h & 31] sum += (xp)(u32)$m[]; } if (sum != 6) sum <- $f[];",
    ),
];
