//! Rounds of addressed messages among 3 x 2 PEs, whose data picks the destinations and whose messages steer what follows.
//!
//! The choices are written as in [`protocols`](crate::protocols).

use fastrand::Rng;

use crate::program::{Sources, choose};

/// The longest of these programs ends well before then.
const CYCLES: u64 = 200_000;

/// `std.bsp`, with buffers so small that messages stay behind, and handlers that answer or pass messages on.
const SUPERSTEPS: &str = "
    typedef struct { xp key, hops, from; «¦sp weight;» } Note;
    Note note;
    xp last = 0, count = 0;
    forall round in [0..«1¦2»] {
        forall i in [0..«2¦data[round] & 3¦(data[round] & 3) * pe_y»] {
            note.key = data[i + 2] + pe_y & 7;
            note.hops = «0¦0¦1¦i»;
            note.from = pe_x;
            bsp_send(note, «note.key % 3¦1¦‹last % 3¦note.key›», «note.key & 1¦0¦1 - pe_y»);
        }
        ‹¦if (pe_x + pe_y != data[7])› while (bsp_receive(note)) {
            last = «note.key¦last * 3 + note.key & 7¦max(last, note.key)»;
            count += 1;
            note.hops -= 1;
            if (note.hops >= 0) forall copy in [0..‹1¦3›] bsp_send(note, «note.from¦last % 3», count & 1);
            ‹¦if (note.key == 5) break;¦if (count == 3) barrier(GRID);›
        }
    }
    ‹allreduce(last, 1, MAX, GRID);¦› if (last > «2¦4¦6») barrier(GRID);";

/// The same idea written out: a scan gives each message its place, and an all-reduce keeps the rounds apart.
const PLACED: &str = "
    xp keys[16] = {0}, held = «1¦2¦data[0] & 1»;
    forall i in [0..2] keys[i] = data[i + 1] + pe_y & 7;
    xp const me = (xp)group_rank(GRID);
    forall round in [0..«1¦2¦3»] {
        xp total[6] = {0}, arrived[16] = {0};
        forall i in [0..held] total[(keys[i] + round) % 6] += 1;
        xp next[6] = total;
        «allreduce(total, 6, SUM, GRID);¦‹allreduce(total, 6, SUM, GRID);¦if (round == 0) allreduce(total, 6, SUM, GRID);›»
        ‹exclusive_scan(next, 6, SUM, GRID, 0);¦exclusive_scan(next, 6, SUM, ROW, 0);¦forall pe in [0..6] next[pe] = 0;›
        «parallel¦‹parallel¦serial›» {
            forall i in [0..held] {
                xp const to = (keys[i] + round) % 6;
                send_message(keys[i], 1, to % 3, to / 3, next[to]);
                next[to] += 1;
            }
            receive_messages(arrived, total[me] ‹¦¦+ (me == data[3])¦& 1›);
        }
        held = total[me];
        forall i in [0..held] keys[i] = arrived[i] * 3 + i & 7;
    }
    «¦‹allreduce(keys, 1, MAX, GRID);¦› if (keys[0] > 4) barrier(GRID);»";

/// Half of the programs may get mistakes.
pub fn random(rng: &mut Rng) -> Sources {
    let (body, odds) = (if rng.bool() { SUPERSTEPS } else { PLACED }, rng.bool().then_some(3));
    let kernel = format!("import std.bsp; import std.collectives; xp data[8];{body}");
    let layout = "include \"std/collectives.paint\"\ninclude \"std/messages.paint\"
        messages(collectives(code(rect(0 0 3 2) 'member [BSP_WAVELETS:«12¦16¦64»])))";
    let files = [("member.w", kernel.as_str()), ("row.paint", layout)];
    Sources { files: files.map(|(name, text)| (name.into(), choose(text, odds, rng))).into(), cycles: CYCLES }
}
