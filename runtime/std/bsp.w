// Bulk-synchronous messages: any PE sends to any other, and the order of delivery never depends on timing.
//
// A message makes two hops: along its row to the relay in its receiver's column, and then along that column. The
// whole group makes each hop together. A scan of the counts first gives every message its own place in the buffer
// that it goes to, and tells every PE how many to wait for. A message whose place lies beyond the buffer stays
// behind for a later hop, so no buffer but the sender's own can overflow.
//
// An all-reduce chooses the next hop. No PE leaves it until all have entered it, which keeps the hops' messages apart.

import std.messages;
import std.reduce;
import std.scan;

// The size of each buffer. A message takes 1 wavelet more than its contents.
xp param BSP_WAVELETS = 256;

xp const BSP_NO_HOP = 0, BSP_ROW_HOP = 1, BSP_COLUMN_HOP = 2;
xp const BSP_LINE = max(GROUP_WIDTH, GROUP_HEIGHT);

// A record is an envelope and its contents. The envelope's high half is the receiver's row. Its low half is the
// receiver's column in the outbox, and the record's own place from then on.
u32 bsp_outbox[BSP_WAVELETS], bsp_relay[BSP_WAVELETS], bsp_inbox[BSP_WAVELETS];

struct {
    xp sent, relayed, arrived; // the wavelets in each buffer
    xp taken;                  // those of the inbox that have been handed out
    xp words;                  // the size of the messages in the outbox
} bsp;

// Sends a scalar or a struct to the PE at `(x, y)` of the group, which may be this one.
inline function bsp_send<M>(M message, xp x, xp y) {
    xp const WAVELETS = (sizeof(M) + 1) / 2;
    assert(WAVELETS <= 30, "a message has at most 60 words, and this one has {}", sizeof(M));
    assert(x >= 0 && x < GROUP_WIDTH && y >= 0 && y < GROUP_HEIGHT, "the group has no PE ({}, {})", x, y);
    assert(bsp.sent + 1 + WAVELETS <= BSP_WAVELETS, "the outbox is full: bind BSP_WAVELETS to more than {}", BSP_WAVELETS);
    bsp_check_size(sizeof(M));
    union { M whole; u32 wavelets[WAVELETS]; } packed;
    packed.whole = message;
    bsp_outbox[bsp.sent] = (u32){x, y};
    ∀i in [0, WAVELETS) bsp_outbox[bsp.sent + 1 + i] <- packed.wavelets[i];
    bsp.sent += 1 + WAVELETS;
    bsp.words = sizeof(M);
}

// Stores the next message and returns 1, or returns 0 once every PE is waiting here and no message is left.
inline function bsp_receive<M>(M message[]) -> xp {
    xp const WAVELETS = (sizeof(M) + 1) / 2;
    assert(lengthof(message) == 1, "a message is one scalar or one struct; put an array in a struct");
    bsp_check_size(sizeof(M));
    if (bsp.taken == bsp.arrived) if (!bsp_fill_inbox(1 + WAVELETS)) return 0;
    union { M whole; u32 wavelets[WAVELETS]; } packed;
    ∀i in [0, WAVELETS) packed.wavelets[i] <- bsp_inbox[bsp.taken + 1 + i];
    message[0] = packed.whole;
    bsp.taken += 1 + WAVELETS;
    return 1;
}

inline function bsp_check_size(xp words) {
    assert(bsp.sent == 0 || bsp.words == words,
           "this round has messages of sizes {} and {}: send and receive the same type", bsp.words, words);
}

// Makes hops until this PE has messages, and returns whether it has. Each record has `length` wavelets.
inline function bsp_fill_inbox(xp length) -> xp {
    bsp.taken = 0;
    bsp.arrived = 0;
    while (bsp.arrived == 0) {
        // A hop fills its buffers from the start, so the relays must all be empty before the next along the rows.
        xp hop = bsp.relayed > 0 ? BSP_COLUMN_HOP : bsp.sent > 0 ? BSP_ROW_HOP : BSP_NO_HOP;
        allreduce(hop, 1, MAX, GRID);
        if (hop == BSP_NO_HOP) return 0;
        if (hop == BSP_ROW_HOP) bsp.relayed = bsp_hop(bsp_relay, bsp_outbox, bsp.sent, length, ROW);
        else bsp.arrived = bsp_hop(bsp_inbox, bsp_relay, bsp.relayed, length, COLUMN);
    }
    return 1;
}

// Moves the records that fit from `from[0..filled]` to `to` on the PEs of this row or column. Leaves the others at
// the start of `from`, and returns the wavelets that this PE got.
inline function bsp_hop(u32 to[], u32 from[], xp filled[], xp length, xp along) -> xp {
    xp const size = along == ROW ? GROUP_WIDTH : GROUP_HEIGHT, records = filled[0] / length;
    xp const most = BSP_WAVELETS / length;
    // The counts of a whole line must add up in 16 bits.
    xp const offered = min(records, 32767 / size);
    let pe in [0, size);
    xp next[BSP_LINE], total[BSP_LINE];
    ∀pe next[pe] <- 0;
    ∀k in [0, offered) next[bsp_target(from[k * length], along)] += 1;
    ∀pe total[pe] <- next[pe];
    scan(total, size, SUM, along);
    ∀pe next[pe] <- total[pe] - next[pe];
    broadcast_from(total, size, along, size - 1);
    xp const coming = min(total[along == ROW ? pe_x : pe_y], most);

    filled[0] = 0;
    parallel {
        ∀k in [0, records) {
            u32 const envelope = from[k * length];
            xp const target = bsp_target(envelope, along);
            if (k < offered && next[target] < most) {
                message_link[] <- along == ROW ? group_header(target, pe_y, length) : group_header(pe_x, target, length);
                message_link[] <- (u32){next[target] * length, (xp)(envelope >> 16)};
                ∀i in [1, length) message_link[] <- from[k * length + i];
                next[target] += 1;
            } else {
                ∀i in [0, length) from[filled[0] + i] <- from[k * length + i];
                filled[0] += length;
            }
        }
        ∀record in [0, coming) {
            u32 const header = message_link[], envelope = message_link[];
            assert((header & 31) == length, "a message of another size came: send and receive the same type");
            to[(xp)envelope] = envelope;
            ∀i in [1, length) to[(xp)envelope + i] <- message_link[];
        }
    }
    return coming * length;
}

// The place in this row or column of the PE that a record goes to next.
inline function bsp_target(u32 envelope, xp along) -> xp {
    return along == ROW ? (xp)envelope : (xp)(envelope >> 16);
}
