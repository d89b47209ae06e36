// type: a receive with no type
socket rx, tx;
tx[] <- rx[];
// type: a receive with two types
socket rx;
sp s = rx[];
xp x = rx[];
if (rx[]) x = 0;
// type: a socket without brackets
socket rx;
sp s = rx;
// type: a send that adds
socket tx;
tx[] <+- 1;
// type: a send on an input
socket rx [[dir=in]];
rx[] <- 1;
// type: a float as a control word
socket tx;
tx[] <- control(1.0);
// type: a handler's arguments past one wavelet
socket rx;
forever dispatch(rx) { wavelet(sp a, u1 b) { } }
// type: packed fields past one wavelet
socket tx;
sp s;
tx[] <- wavelet(1, s);
// type: a handler twice
socket rx;
dispatch(rx) { a { go() { } } b { go() { } } }
// type: a walk that is not affine
sp a[16];
iterator w = ∀i in [0, 4) a[i * i];
// type: a sum without a loop
sp a[4], s;
s = ∑ a[0];
// type: a sum into its own index
sp a[4];
∀i in [0, 4) a[i] = ∑ a[i];
// unknown-name: an undeclared lock
signal ready;
// lock-rule: a wait before any signal
lock l;
wait l;
signal l;
// lock-rule: two waits
lock l;
function pause() { wait l; }
parallel { signal l; pause(); wait l; }
// lock-rule: a wait under a branch
lock l;
xp x;
parallel { signal l; if (x) wait l; }
// lock-rule: a signal from outside
lock l;
xp x;
signal l;
parallel { x = 1; wait l; }
// lock-rule: a signal from a nested block
lock l;
xp x;
parallel { parallel { signal l; x = 1; } wait l; }
// lock-rule: a signal behind its own wait
lock l;
parallel { { wait l; signal l; } }
// loop-control: outside a loop
break;
// loop-control: in a parallel iterator
forever parallel i in [0, 4) { if (i) continue; }
// loop-control: out of an arm
xp x;
forever parallel { x = 1; break; }
// loop-control: in a handler inside parallel
socket rx;
function serve() { forever dispatch(rx) { stop() { break; } } }
parallel { serve(); }
// loop-control: a return from an arm
function f() { parallel { return; } }
// type: a value from the kernel
return 0;
// filter-rule: a range filter on a named handler
socket rx;
filter f[range] = {.min = 0, .max = 4};
dispatch(rx) { put(xp i) with f(i) { } }
// filter-rule: a socket given twice
socket rx;
filter f[counter] = {.limit = 1, .socket = rx, .socket = rx};
// filter-rule: a socket that is none
xp rx;
filter f[counter] = {.limit = 1, .socket = rx};
// filter-rule: two sockets
socket a, b;
filter f[range] = {.max = 4, .socket = a};
dispatch(a) { wavelet(xp i) with f(i) { } }
dispatch(b) { wavelet(xp i) with f(i) { } }
// filter-rule: a misspelt setting
filter f[counter] = {.limt = 1};
// filter-rule: an argument that is none
socket rx;
filter f[range] = {.max = 4};
dispatch(rx) { wavelet(xp i) with f(j) { } }
// until-rule: control on a bare transfer
socket rx;
sp s;
until control s <- rx[];
// until-rule: control without a receive
sp a[4];
i in [0, 4) until control a[i] <- 0;
// until-rule: empty without a FIFO
sp socket rx, tx;
until empty tx[] <- rx[];
