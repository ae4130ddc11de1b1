mod forces;
mod ragdoll;
