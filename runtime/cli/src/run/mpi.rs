//! Ranks that talk by MPI.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};
use mpi::{Rank, Tag, Threading};
use tungsten::ranks::Peers;
use tungsten::{Code, Diagnostic, Result};

use super::job::Connection;

/// Each launcher sets one of these. Without a launcher, starting MPI would only cost time.
const LAUNCHED: [&str; 3] = ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"];

/// MPI counts bytes in an `int`, so a long message goes in pieces.
const PIECE: usize = 1 << 20;
const LAST_PIECE: Tag = 0;
const EARLIER_PIECE: Tag = 1;

/// All the ranks. MPI's own handle may not move between threads, so each call fetches it afresh.
#[derive(Debug)]
struct World;

/// Joins the job, if a launcher started this process.
pub fn connect() -> Result<Option<Connection>> {
    if LAUNCHED.iter().all(|name| std::env::var_os(name).is_none()) {
        return Ok(None);
    }
    let (universe, threading) =
        mpi::initialize_with_threading(Threading::Serialized).expect("a process runs one command");
    let universe = ManuallyDrop::new(universe);
    if threading < Threading::Serialized {
        let message = "this MPI library was built without `MPI_THREAD_SERIALIZED`";
        return Err(Diagnostic::error(Code::Unsupported, message).into());
    }
    let close = Box::new(move || drop(ManuallyDrop::into_inner(universe)));
    Ok(Some(Connection { peers: Arc::new(World), close }))
}

impl Peers for World {
    fn rank(&self) -> usize {
        SimpleCommunicator::world().rank() as usize
    }

    fn size(&self) -> usize {
        SimpleCommunicator::world().size() as usize
    }

    fn trade(&self, outgoing: &[(usize, Vec<u8>)], senders: &[usize]) -> Vec<Vec<u8>> {
        let world = SimpleCommunicator::world();
        mpi::request::scope(|scope| {
            let mut requests = Vec::with_capacity(outgoing.len());
            for (rank, message) in outgoing {
                let (earlier, last) = message.as_chunks::<PIECE>();
                let earlier = earlier.iter().map(|piece| (piece.as_slice(), EARLIER_PIECE));
                for (piece, tag) in earlier.chain([(last, LAST_PIECE)]) {
                    let to = world.process_at_rank(*rank as Rank);
                    requests.push(to.immediate_send_with_tag(scope, piece, tag));
                }
            }
            let incoming = senders.iter().map(|&rank| receive(&world, rank as Rank)).collect();
            requests.into_iter().for_each(|request| request.wait_without_status());
            incoming
        })
    }

    fn minimize(&self, values: &mut [u32]) {
        let ours = values.to_vec();
        SimpleCommunicator::world().all_reduce_into(ours.as_slice(), values, SystemOperation::min());
    }
}

fn receive(world: &SimpleCommunicator, rank: Rank) -> Vec<u8> {
    let from = world.process_at_rank(rank);
    let (mut message, mut status) = from.receive_vec::<u8>();
    while status.tag() == EARLIER_PIECE {
        let piece;
        (piece, status) = from.receive_vec::<u8>();
        message.extend(piece);
    }
    message
}
