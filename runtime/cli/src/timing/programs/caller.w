// Sends COUNT wavelets and waits for them to come back.
import stopwatch;
xp param COUNT;
u32 socket there, back;
u32 sent[COUNT], returned[COUNT];
let i in [0, COUNT);

start_timer();
stamp();
parallel {
    ∀i there[] <- sent[i];
    ∀i returned[i] <- back[];
}
stamp();
