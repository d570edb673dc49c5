import { Lock, MapPinOff } from "lucide-react";
import { Link, Redirect, Route, Switch } from "wouter";
import { UserContext, useServerInfo, useStoredUser } from "@/api/session";
import { SetupPage } from "@/features/people/auth/SetupPage";
import { SignInPage } from "@/features/people/auth/SignInPage";
import { Page } from "@/ui/Page";
import { Empty, Loading } from "@/ui/States";
import { NoticeBanner } from "./Banners";
import { routes } from "./routes";
import { Shell } from "./Shell";

export function App() {
  const user = useStoredUser();
  if (!user) return <SignedOut />;

  return (
    <UserContext key={user.id} value={user}>
      <Shell>
        <Switch>
          {routes.map(({ path, page: Content, adminOnly }) => (
            <Route key={path} path={path}>
              {adminOnly && user.role !== "admin" ? <AdminsOnly /> : <Content />}
            </Route>
          ))}
          <Route path="/setup">
            <Redirect to="/" replace />
          </Route>
          <Route component={NotFound} />
        </Switch>
      </Shell>
    </UserContext>
  );
}

/** Leaves the address alone, so that a link leads to its page after sign-in. */
function SignedOut() {
  const info = useServerInfo();
  if (!info.isFetched) return <Loading />;
  return (
    <>
      <NoticeBanner />
      {info.data?.needs_setup ? <SetupPage /> : <SignInPage />}
    </>
  );
}

function AdminsOnly() {
  return (
    <Page title="For administrators">
      <Empty icon={Lock} title="Not available to you">
        Only administrators can open this page. <Link href="/">Go to the home page</Link>.
      </Empty>
    </Page>
  );
}

function NotFound() {
  return (
    <Page title="Page not found">
      <Empty icon={MapPinOff} title="Nothing is at this address">
        Check the link, or <Link href="/">go to the home page</Link>.
      </Empty>
    </Page>
  );
}
