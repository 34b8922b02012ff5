"""Models: what any of them can do, the ones that are trained here, and loaders for a user's own.

protocols, candidates, offers       to predict, and to score and propose outputs
parsers/, gector/                   trained here; they share own_model, pretrained_encoder and checkpoint
huggingface/                        loads a user's network, which then runs in labellers/ or generators/
factory                             a user's own code
"""
