"""Streams a reply over gRPC, then measures a text: python_client.py [HOST:PORT]."""

import sys

import onlevel

address = sys.argv[1] if len(sys.argv) > 1 else "127.0.0.1:50051"
vocabulary = onlevel.make_vocabulary(known=["volcano"], unknown=["mountain"])

with onlevel.Client(address) as client:
    for piece in client.stream("What is a volcano?", "A2", vocabulary=vocabulary, max_tokens=60):
        print(piece.text, end="", flush=True)
    print(f"\nMiss rate: {piece.reply.tmr:.0%}")

    report = client.score("A volcano is a mountain that erupts.", "A2", vocabulary)
    print("Hard words:", *(word.lemma for word in report.words if word.missed))
