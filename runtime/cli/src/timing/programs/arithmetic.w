// One loop over LENGTH elements, between two readings of the timer.
import stopwatch;
xp param CASE, LENGTH;
sp a[LENGTH], b[LENGTH], c[LENGTH], out[LENGTH];
hp p[LENGTH], q[LENGTH], half[LENGTH];
let i in [0, LENGTH);

start_timer();
stamp();
if (CASE == 0) ∀i out[i] = a[i];
if (CASE == 1) ∀i out[i] = a[i] + b[i];
if (CASE == 2) ∀i out[i] = a[i] * b[i];
if (CASE == 3) ∀i out[i] += a[i] * b[i];
if (CASE == 4) ∀i half[i] = p[i];
if (CASE == 5) ∀i half[i] = p[i] + q[i];
if (CASE == 6) ∀i half[i] += p[i] * q[i];
if (CASE == 7) ∀i out[i] = (a[i] + b[i]) + c[i];
if (CASE == 8) {
    ∀i out[i] = a[i] + b[i];
    ∀i out[i] = out[i] + c[i];
}
stamp();
