//! The yardstick: a mesh with no instructions and no memory, stepped tile by tile and cycle by cycle.
//!
//! It has eight colors with buffers of four, one word a cycle on each link, and back-pressure. Each tile
//! is wired to trade 32 words with each neighbour, again and again.

const BURST: u32 = 32;

/// What a tile shows its neighbours for one cycle.
#[derive(Clone, Copy, Default)]
struct Face {
    /// The word leaving by each side, with its color plus one above it; 0 for none.
    leaving: [u64; 4],
    /// One bit for each color that must not be sent here.
    full: u8,
}

#[derive(Clone, Default)]
struct Tile {
    /// Colors 0 to 3 leave by that side. Colors 4 to 7 came from a neighbour and go to the core.
    buffers: [[u32; 4]; 8],
    first: [u8; 8],
    len: [u8; 8],
    has_neighbour: [bool; 4],
    sent: u32,
    owed: i32,
    sum: u32,
}

impl Tile {
    fn push(&mut self, color: usize, word: u32) {
        self.buffers[color][usize::from(self.first[color] + self.len[color]) % 4] = word;
        self.len[color] += 1;
    }

    fn pop(&mut self, color: usize) -> u32 {
        let word = self.buffers[color][usize::from(self.first[color]) % 4];
        (self.first[color], self.len[color]) = ((self.first[color] + 1) % 4, self.len[color] - 1);
        word
    }

    fn step(&mut self, around: [&Face; 4], hops: &mut u64) -> Face {
        let mut face = Face::default();
        for (side, neighbour) in around.into_iter().enumerate() {
            if self.len[side] > 0 && neighbour.full >> (4 + side) & 1 == 0 {
                face.leaving[side] = (5 + side as u64) << 32 | u64::from(self.pop(side));
            }
        }
        if let Some(color) = (4..8).find(|&color| self.len[color] > 0) {
            self.sum = self.sum.wrapping_add(self.pop(color));
            self.owed -= 1;
        }
        for (side, neighbour) in around.into_iter().enumerate() {
            let arriving = neighbour.leaving[side ^ 1];
            if arriving != 0 {
                self.push(((arriving >> 32) as usize - 1) % 8, arriving as u32);
                *hops += 1;
            }
        }
        match (self.sent / BURST) as usize {
            4 if self.owed <= 0 => self.sent = 0,
            side @ 0..4 if !self.has_neighbour[side] => self.sent += 1,
            side @ 0..4 if self.len[side] < 3 => {
                self.push(side, self.sent);
                (self.sent, self.owed) = (self.sent + 1, self.owed + 1);
            }
            _ => {}
        }
        face.full = (0..8).fold(0, |full, color| full | u8::from(self.len[color] > 2) << color);
        face
    }
}

/// Runs a square mesh, and returns its hops and a checksum.
pub fn run(side: usize, cycles: u32) -> (u64, u32) {
    let tile = |index: usize| {
        let (x, y) = (index % side, index / side);
        Tile { has_neighbour: [x > 0, x + 1 < side, y > 0, y + 1 < side], ..Tile::default() }
    };
    let mut tiles: Vec<_> = (0..side * side).map(tile).collect();
    let pitch = side + 2;
    let (mut shown, mut next) = (vec![Face::default(); pitch * pitch], vec![Face::default(); pitch * pitch]);
    let mut hops = 0;
    for _ in 0..cycles {
        for (y, row) in tiles.chunks_mut(side).enumerate() {
            for (at, tile) in ((y + 1) * pitch + 1..).zip(row) {
                next[at] =
                    tile.step([at - 1, at + 1, at - pitch, at + pitch].map(|at| &shown[at]), &mut hops);
            }
        }
        std::mem::swap(&mut shown, &mut next);
    }
    (hops, tiles.iter().fold(0, |sum, tile| sum ^ tile.sum))
}
