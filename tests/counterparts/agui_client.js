// Drives one thread with the reference client, which throws on any event that breaks the protocol.
import { HttpAgent } from "@ag-ui/client";

const { SERVER_URL, SERVER_TOKEN, PROMPT } = process.env;
const agent = new HttpAgent({ url: SERVER_URL, headers: { Authorization: `Bearer ${SERVER_TOKEN}` } });
const interrupts = [];

async function resume(payload) {
  const [asked] = agent.pendingInterrupts;
  interrupts.push(asked);
  return agent.runAgent({ resume: [{ interruptId: asked.id, status: "resolved", payload }] });
}

agent.addMessage({ id: "first", role: "user", content: PROMPT });
await agent.runAgent({ forwardedProps: { options: { permissions: "ask" } } });
await resume({ answer: "Oak" });
await resume({ approved: true });
agent.addMessage({ id: "second", role: "user", content: "And the gate" });
const { result } = await agent.runAgent();

console.log(JSON.stringify({ interrupts, result, state: agent.state, messages: agent.messages }));
