"""Talks to onlevel with OpenAI's client: openai_client.py [HOST:PORT]."""

import os
import sys

from openai import OpenAI

address = sys.argv[1] if len(sys.argv) > 1 else "127.0.0.1:8000"
client = OpenAI(base_url=f"http://{address}/v1", api_key=os.getenv("ONLEVEL_API_KEY", "unused"))

stream = client.chat.completions.create(
    model="onlevel-a2",
    messages=[{"role": "user", "content": "Why does it rain?"}],
    max_completion_tokens=60,
    stream=True,
    extra_body={"lambda": 0.8},
)
for chunk in stream:
    print(chunk.choices[0].delta.content or "", end="", flush=True)
print(f"\nMiss rate: {chunk.onlevel['tmr']:.0%}")
