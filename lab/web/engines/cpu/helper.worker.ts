import { type Invitation, Member } from "./team";

self.onmessage = (event: MessageEvent<Invitation>) => new Member(event.data).serve();
