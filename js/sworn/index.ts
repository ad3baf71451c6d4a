// Checks zero-knowledge proofs that a committed language model wrote a text.

export type { Answer, ProvenMessage } from "./answer.js";
export type { Body, Bytes } from "./bytes.js";
export { type ExpectedCertificate, verifyCertificate } from "./certificate.js";
export { type CallOptions, Client, type ClientOptions, type Reply } from "./client.js";
export { Commitment } from "./commitment.js";
export * from "./errors.js";
export { useWasm } from "./module.js";
export type { Decoding, Message, Prompt, Request } from "./request.js";
export { type Expected, type Link, verify } from "./verify.js";
